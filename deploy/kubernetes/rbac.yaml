# What a user of `kubectl pcd` needs, besides the right to get and list the pods to be profiled,
# which the usual "view" role gives. It is granted to the group pcd-users.
#
# Whoever may exec into pcd's pod can profile every container of that node, and can run programs
# with pcd's capabilities. Grant it only to those whom you would give root on the nodes.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pcd-user
  namespace: pcd
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list] # to find the pcd of a node
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get] # to run `pcctl agent` in it; an exec over WebSockets is a get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pcd-users
  namespace: pcd
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: pcd-user
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: pcd-users
