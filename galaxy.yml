---
namespace: patchwork
name: kube
version: 0.3.0
readme: README.md
authors:
  - The patchwork.kube maintainers
description: Named, undoable patches on Kubernetes objects that something else owns, and device pool counts
license:
  - GPL-3.0-or-later
tags:
  - cloud
  - infrastructure
  - kubernetes
  - gpu
# Galaxy requires this key. The project has no public address yet, so it holds a reserved example name.
repository: https://example.com/patchwork.kube
build_ignore:
  - .*
  - "*.tar.gz"
  - "*/__pycache__"
  - __pycache__
  - Makefile
  - build
  - collections
  - dist
  - hatch_build.py
  - pyproject.toml
  - requirements
  - tests
