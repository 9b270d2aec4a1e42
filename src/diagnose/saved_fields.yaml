# The fields that `diagnose --save` keeps. Every other field is left out.
#
# A key with no value keeps a string, a number, a boolean, or a list of those. `{}` keeps only the fact that the field is set.
# A key that ends in `*` stands for all keys that start that way. What is listed for a list applies to each of its items.

shared:
  labels: &labels {"*"}
  amounts: &amounts {"*"}
  reference: &reference {apiVersion, apiGroup, kind, name, namespace}
  expressions: &expressions {key, operator, values}
  selector: &selector {matchLabels: *labels, matchExpressions: *expressions}
  conditions: &conditions {type, status, reason, message, lastTransitionTime}
  resources: &resources {requests: *amounts, limits: *amounts}
  annotations: &annotations
    scaleguard.dev/*:
    autoscaling.*:
    helm.sh/hook:
    scaledobject.keda.sh/*:
    httpscaledobject.keda.sh/*:
    validations.keda.sh/*:
    sidecar.istio.io/inject:
    sidecar.istio.io/proxyCPU*:
    sidecar.istio.io/proxyMemory*:
    linkerd.io/inject:
    config.linkerd.io/proxy-cpu-*:
    config.linkerd.io/proxy-memory-*:
    dapr.io/enabled:
    dapr.io/sidecar-cpu-*:
    dapr.io/sidecar-memory-*:
  container: &container
    name:
    image:
    restartPolicy:
    resources: *resources
    env: {name}
    readinessProbe: {}
    startupProbe: {}
    lifecycle: {preStop: {}}
  pod: &pod
    containers: *container
    initContainers: *container
    resources: *resources
    overhead: *amounts
    priorityClassName:
    activeDeadlineSeconds:
    hostNetwork:
    nodeName:
    nodeSelector: *labels
    tolerations: {key, operator, value, effect}
    affinity:
      nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: {matchExpressions: *expressions}}}
      podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {topologyKey}}
  template: &template {metadata: {labels: *labels, annotations: *annotations}, spec: *pod}
  job: &job {parallelism, template: *template}
  workloadStatus: &workloadStatus {replicas, readyReplicas, conditions: {type, status}}
  scaling: &scaling {stabilizationWindowSeconds, selectPolicy, tolerance, policies: {type, value, periodSeconds}}
  behavior: &behavior {scaleUp: *scaling, scaleDown: *scaling}
  # One metric of an HPA's spec or status, in any version of the API.
  source: &source
    name:
    container:
    metric: {name, selector: *selector}
    describedObject: *reference
    target: {type, value, averageValue, averageUtilization, apiVersion, kind, name}
    current: {value, averageValue, averageUtilization}
    metricName:
    selector: *selector
    metricSelector: *selector
    averageValue:
    targetValue:
    targetAverageValue:
    targetAverageUtilization:
  metrics: &metrics {type, resource: *source, containerResource: *source, pods: *source, object: *source, external: *source}
  triggers: &triggers
    type:
    name:
    metricType:
    useCachedMetrics:
    authenticationRef: {kind, name}
    metadata:
      {type, mode, query, containerName, start, end, timezone, desiredReplicas, allowIdleConsumers, activation*,
       value, threshold, targetValue, queryValue, targetQueryValue, targetMetricValue, minMetricValue,
       queueLength, queueDepth, targetQueueSize, targetPipelinesQueueLength, targetWorkflowQueueLength, listLength, streamLength,
       lagThreshold, lagCount, msgBacklogThreshold, unprocessedEventThreshold, subscriptionSize,
       messageCount, pendingEntriesCount, shardCount, blobCount, targetObjectCount, objectCount, depthThreshold, thresholdValue}
  containerStatus: &containerStatus
    {name, restartCount, state: {waiting: {reason}}, lastState: {terminated: {reason, exitCode, finishedAt}}}
  summary: &summary {p5, p50, p95, p99}
  usage: &usage {perPod: *summary, total: *summary, containers: {name, perPod: *summary, total: *summary}}

everyKind:
  apiVersion:
  kind:
  metadata:
    name:
    generateName:
    namespace:
    uid:
    resourceVersion:
    generation:
    creationTimestamp:
    deletionTimestamp:
    labels: *labels
    annotations: *annotations
    ownerReferences: {apiVersion, kind, name, uid, controller}
    managedFields:
      manager:
      operation:
      subresource:
      time:
      fieldsV1:
        f:spec:
          f:replicas: {}
          f:behavior: {"*": {"f:tolerance": {}}}
          f:template: {"f:spec": {"f:schedulerName": {}, "f:dnsPolicy": {}, "f:restartPolicy": {}}}

# Deployments and the like, and a scale target of any other kind.
otherKinds:
  spec:
    replicas:
    selector: *selector
    template: *template
    workloadRef: {apiVersion, kind, name, scaleDown}
    strategy:
      type:
      rollingUpdate: {maxSurge}
      canary: {maxSurge, dynamicStableScale, trafficRouting: {}}
      blueGreen: {}
  status: *workloadStatus

# What the metrics APIs return.
samples:
  timestamp:
  window:
  containers: {name, usage: *amounts}
  describedObject: *reference
  metric: {name}
  metricName:
  value:
  scaleguard.dev/metric:

kinds:
  HorizontalPodAutoscaler:
    spec: {scaleTargetRef: *reference, minReplicas, maxReplicas, targetCPUUtilizationPercentage, metrics: *metrics, behavior: *behavior}
    status:
      {currentReplicas, desiredReplicas, lastScaleTime, observedGeneration, currentCPUUtilizationPercentage,
       currentMetrics: *metrics, conditions: *conditions}
  ScaledObject:
    spec:
      scaleTargetRef: {apiVersion, kind, name, envSourceContainerName}
      minReplicaCount:
      maxReplicaCount:
      idleReplicaCount:
      pollingInterval:
      cooldownPeriod:
      fallback: {failureThreshold, replicas, behavior}
      triggers: *triggers
      advanced:
        horizontalPodAutoscalerConfig: {name, behavior: *behavior}
        scalingModifiers: {formula, target, activationTarget, metricType}
    status: {hpaName, conditions: *conditions}
  ScaledJob:
    spec: {minReplicaCount, maxReplicaCount, pollingInterval, jobTargetRef: *job, triggers: *triggers}
  HTTPScaledObject:
    spec: {scaleTargetRef: {apiVersion, kind, name, deployment}, replicas: {min, max}}
  ReplicationController:
    spec: {replicas, selector: *labels, template: *template}
    status: *workloadStatus
  DeploymentConfig:
    spec: {replicas, selector: *labels, template: *template, strategy: {type, rollingParams: {maxSurge}}}
    status: *workloadStatus
  Job: {spec: *job, status: *workloadStatus}
  CronJob: {spec: {jobTemplate: {spec: *job}}}
  Pod:
    spec: *pod
    status: {phase, startTime, conditions: *conditions, containerStatuses: *containerStatus, initContainerStatuses: *containerStatus}
  Event:
    {involvedObject: *reference, regarding: *reference, reason, message, note, count, deprecatedCount, eventTime,
     firstTimestamp, lastTimestamp, deprecatedFirstTimestamp, deprecatedLastTimestamp}
  Status: {reason, details: {kind, name}}
  LimitRange:
    spec: {limits: {type, default: *amounts, defaultRequest: *amounts, min: *amounts, max: *amounts}}
  ResourceQuota:
    spec: {hard: *amounts, scopes, scopeSelector: {matchExpressions: {scopeName, operator, values}}}
  PodDisruptionBudget:
    spec: {selector: *selector, minAvailable, maxUnavailable}
  Node:
    spec: {taints: {key, value, effect}}
    status: {allocatable: *amounts, capacity: *amounts}
  VerticalPodAutoscaler:
    spec:
      targetRef: *reference
      updatePolicy: {updateMode}
      resourcePolicy: {containerPolicies: {containerName, mode, controlledResources, controlledValues, maxAllowed: *amounts}}
  Canary:
    spec: {targetRef: *reference, autoscalerRef: {apiVersion, kind, name, primaryScalerReplicas: {minReplicas, maxReplicas}}}
  DownstreamBudget:
    spec:
      capacity:
      reserved:
      unit:
      namespaces:
      match: {hosts, secrets}
      overcommit:
      limitScaling:
      defaultPerReplica:
      shares: {namespaces, capacity}
      consumers: {apiGroup, kind, namespace, name, perReplica, perReplicaFrom}
    status: {claimed}
  WorkloadUsage:
    spec: {targetRef: *reference, from, to, samples, cpu: *usage, memory: *usage}
