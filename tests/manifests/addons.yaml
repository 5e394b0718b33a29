# These select the Cluster in powervs.yaml.
kind: HelmChartProxy
apiVersion: addons.cluster.x-k8s.io/v1alpha1
metadata: {name: storefront}
spec:
  clusterSelector: {matchLabels: {tier: front}}
  repoURL: oci://registry.example.com/charts
  chartName: web
  version: 2.4.0
  namespace: shop
  reconcileStrategy: InstallOnce
  options: {wait: false, timeout: 5m0s, skipCRDs: true, install: {createNamespace: true}}
  credentials: {secret: {name: registry}, key: config.json}
  valuesTemplate: "title: {{ .Cluster.metadata.name }}"
---
kind: ClusterResourceSet
apiVersion: addons.cluster.x-k8s.io/v1beta2
metadata: {name: accounts}
spec:
  clusterSelector: {matchExpressions: [{key: tier, operator: In, values: [front]}]}
  strategy: Reconcile
  resources: [{kind: ConfigMap, name: robots}, {kind: Secret, name: logins}]
---
kind: ConfigMap
apiVersion: v1
metadata: {name: robots}
data:
  robots.yaml: |-
    apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: robot
