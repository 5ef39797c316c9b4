# Stacks for real hardware ask for more CPU and memory than a small machine has. This shrinks those requests on Pods
# alone: workloads keep what was rendered, and limits and cards count in full.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: { name: small-requests }
spec:
  reinvocationPolicy: Never
  matchConstraints:
    namespaceSelector:
      matchExpressions: [{ key: sandbox/real-requests, operator: DoesNotExist }]
    resourceRules: [{ apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods] }]
  variables:
    - name: small
      expression: '{"cpu": "10m", "memory": "1Mi", "ephemeral-storage": "1Mi", "hugepages-2Mi": "0", "hugepages-1Gi": "0"}'
    # Joined and split again, because this CEL has no flatten().
    - name: paths
      expression: >-
        ["containers", "initContainers"].map(list,
          dyn(object.spec)[?list].orValue([]).transformList(index, container,
            ["requests", "limits"].map(kind,
              container.resources[?kind].orValue({})
                .filter(name, name in variables.small && (kind == "requests" || name.startsWith("hugepages-")))
                .map(name, "/spec/%s/%d/resources/%s/%s".format([list, index, kind, name]))
                .join(" ")).join(" ")).join(" ")).join(" ").split(" ").filter(path, path != "")
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          variables.paths.map(path, JSONPatch{op: "replace", path: path, value: variables.small[path.split("/")[6]]})
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: { name: small-requests }
spec: { policyName: small-requests }
