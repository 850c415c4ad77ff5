---
# Helm 4 takes a post-renderer only as a plugin. This one runs the command that pip has installed.
apiVersion: v1
type: postrenderer/v1
name: patchwork
version: 1.0.0  # This is the version of this file, which works with every release of the command.
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: patchwork
      args: [render]
