# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  api_version:
    description:
      - The target's API version. Without it, the server's preferred version of the kind is used.
      - An old version that the server no longer has is converted where a conversion exists.
    type: str
  kind:
    description:
      - The target's kind, as kubectl takes it (V(ds), V(daemonsets), V(DaemonSet)) or as Pulumi names its patch
        (V(DaemonSetPatch)).
    type: str
  kinds:
    description: Several kinds, in place of O(kind).
    type: list
    elements: str
  name:
    description: The target's name. With O(all_namespaces), the object of that name in each namespace that has one.
    type: str
  namespace:
    description: The target's namespace. Without it, the context's is used, or else V(default).
    type: str
  label_selectors:
    description: In place of O(name), every object that matches all of these, such as V(app=web).
    type: list
    elements: str
  field_selectors:
    description:
      - In place of O(name), every object that matches all of these, such as V(spec.nodeName=node-a). With
        O(label_selectors), an object must match both.
      - Every kind has the field C(metadata.name). The server decides which others a kind has.
    type: list
    elements: str
  namespace_selectors:
    description: Look in the namespaces whose labels match all of these, in place of O(namespace).
    type: list
    elements: str
  all_objects:
    description: In place of O(name) and the selectors, every object of the kind in the namespace.
    type: bool
    default: false
  all_namespaces:
    description: Look in every namespace, in place of O(namespace).
    type: bool
    default: false
"""
