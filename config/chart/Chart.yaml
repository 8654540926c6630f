apiVersion: v2
name: drydock
description: Node maintenance and safe rollouts for Cluster API
type: application
version: 0.1.0
appVersion: v0.1.0
home: https://github.com/capi-drydock/drydock
