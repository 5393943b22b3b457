apiVersion: v2
name: cache-operator
version: 1.0.0
