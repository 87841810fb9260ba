load_from:
  - python_module:
      module_name: observability_assets.definitions
      location_name: ontoscope
