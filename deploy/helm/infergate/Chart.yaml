apiVersion: v2
name: infergate
description: Deploys and serves AI models behind one GraphQL API
type: application
version: 0.1.0
appVersion: 0.1.0
# The first release in which a preStop hook can sleep by default.
kubeVersion: ">=1.30.0-0"
