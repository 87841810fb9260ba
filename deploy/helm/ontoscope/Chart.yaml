apiVersion: v2
name: ontoscope
description: Finds the cause of an incident in your telemetry. One server, with its data on a volume.
version: 0.1.0
