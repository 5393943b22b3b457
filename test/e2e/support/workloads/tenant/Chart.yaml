apiVersion: v2
name: lived-in
version: 0.1.0
description: What a cluster that people use holds, so that no test runs in an empty one.
