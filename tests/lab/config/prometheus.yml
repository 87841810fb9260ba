global:
  scrape_interval: 5s

scrape_configs:
  - job_name: shop
    static_configs:
      - { targets: ["$storefront_1"], labels: { service: storefront, instance: storefront-1 } }
      - { targets: ["$catalog_1"], labels: { service: catalog, instance: catalog-1 } }
      - { targets: ["$checkout_1"], labels: { service: checkout, instance: checkout-1 } }
      - { targets: ["$checkout_2"], labels: { service: checkout, instance: checkout-2 } }
  - job_name: celery-exporter
    static_configs:
      - { targets: ["$celery_exporter"] }
