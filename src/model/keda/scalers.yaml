# What each of KEDA's scalers reads, and what it refuses. The facts are those of `pkg/scalers/` in KEDA's source: the
# fields of each scaler, and the checks that it makes of them. `scalers.rs` says what each field here means.
#
# A condition is `A or B`, `A and B needs C or D`, or `A excludes B`. Advice may follow a semicolon. Each letter is a key, which
# must be set, or `KEY=VALUE|VALUE`, where `*` stands for any text. `podIdentity` is the provider in the TriggerAuthentication.

# A pattern must match the whole value. With `isCertain: false`, some server or release of KEDA may take more.
forms:
  int: {pattern: '-?(0|[1-9]\d*)', is: a whole number, help: "write it with no fraction and no unit"}
  number: {pattern: '-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?', is: a number, help: "write a plain number, such as 0.5, with no unit"}
  bool: {pattern: 'true|True|TRUE|t|T|1|false|False|FALSE|f|F|0', is: true or false, help: 'write "true" or "false"'}
  duration: {pattern: '\+?(\d+|([\d.]+(ns|us|µs|ms|s|m|h))+)', is: a duration, help: "write milliseconds, or a number with a unit, such as 5s"}
  pairs: {pattern: '[^=,]*=[^=,]*(,[^=,]*=[^=,]*)*', is: a list of KEY=VALUE, help: "write it as a=1,b=2, with no = or comma in a value"}
  httpUrl: {pattern: '(?i)https?://.+', is: a URL, help: "start it with http:// or https://"}
  hostsWithPorts: {pattern: '[^,/]*:\w+(\s*,[^,/]*:\w+)*', is: "HOST:PORT", help: "give each host its port, and no scheme", isCertain: false}
  partitions: {pattern: '[\d\s,-]+', is: a list of partitions, help: "write it as 1,2,10-20"}
  kafkaVersion: {pattern: '0\.\d+\.\d+\.\d+|[1-9]\d*\.\d+\.\d+', is: a version of Kafka, help: "write all three numbers, as in 3.6.0"}
  cloudWatchPeriod: {pattern: '1|5|10|30|[1-9]\d*0', is: a period of CloudWatch, help: "use 1, 5, 10, 30 or a multiple of 60"}
  sqsQueue: {pattern: '[^/]+|https?://[^/]+/[^/]*/[^/]+', is: a queue's name or URL, help: "write it as https://HOST/ACCOUNT/QUEUE"}
  jsonObject: {pattern: '\{.*\}', is: a JSON object, help: 'write it as {"KEY": VALUE}'}
  datadogQuery: {pattern: '.*\{.*\}.*', is: a query with a scope, help: "add a scope in braces, such as {*}"}
  azureResource: {pattern: '[^/]*/[^/]*/[^/]*', is: PROVIDER/TYPE/NAME, help: "leave out the subscription and the resource group"}
  hoursAndMinutes: {pattern: '[^:]*:[^:]*', is: "hh:mm", help: "write it as 0:5"}
  clockTime: {pattern: '[^:]*:[^:]*:[^:]*', is: "hh:mm:ss", help: "write it as 0:5:0"}
  labelSelector: {pattern: '[\w\s./=!(),<>-]+', is: a label selector, help: "write it as app=web,tier=front"}
  valuePath: {pattern: '([^$]|\$[^.\[]).*', is: "a path such as items.0.count", help: "leave out JSONPath's $", isCertain: false}

# `stan` is of earlier releases, and `clickhouse` and `gcp-spanner` of the next.
onlyNamed: [clickhouse, external-mock, gcp-spanner, stan]

shared:
  authModes: &authModes
    fromAuth: [authModes, authMode, apiKey, method, keyParamName]
    secret: [bearerToken, token, username, password, cert, key, ca, oauthTokenURI, scopes, scope, clientID, clientSecret, endpointParams,
      customAuthHeader, customAuthValue]
    oneOf:
      authModes: [apiKey, basic, tls, bearer, custom, oauth]
      authMode: [apiKey, basic, tls, bearer, custom, oauth]
      method: [header, query]
    conditions:
      - authModes=bearer needs bearerToken or token
      - authModes=basic needs username
      - authModes=tls needs cert
      - authModes=tls needs key
      - authModes=oauth needs oauthTokenURI
      - authModes=oauth needs clientID
      - authModes=custom needs customAuthHeader
      - authModes=custom needs customAuthValue
      - authModes=apiKey needs apiKey
      - authMode=bearer needs bearerToken or token
      - authMode=basic needs username
      - authMode=tls needs cert
      - authMode=tls needs key
      - authMode=oauth needs oauthTokenURI
      - authMode=oauth needs clientID
      - authMode=custom needs customAuthHeader
      - authMode=custom needs customAuthValue
      - authMode=apiKey needs apiKey
  aws: &aws
    fromEnv: [awsAccessKeyID, awsSecretAccessKey]
    fromAuth: [awsAccessKeyID]
    secret: [awsRoleArn, awsAccessKeyId, awsSecretAccessKey, awsSessionToken]
    others: [identityOwner]
  awsCredentials: &awsCredentials
    also: [*aws]
    conditions:
      - awsSecretAccessKey or awsRoleArn or podIdentity or identityOwner=operator
  gcp: &gcp
    fromEnv: [credentials]
    secret: [GoogleApplicationCredentials]
    others: [credentialsFromEnvFile]
    conditions:
      - GoogleApplicationCredentials or credentials or credentialsFromEnvFile or podIdentity=gcp
  azure: &azure
    others: [cloud, endpointSuffix, storageEndpointSuffix, activeDirectoryEndpoint]
  redis: &redisConnection
    fromEnv: [address, addresses, username, password, sentinelUsername, sentinelPassword, sentinelMaster, host, hosts, port, ports]
    fromAuth: [address, addresses, username, password, sentinelUsername, sentinelPassword, sentinelMaster, host, hosts, port, ports]
    secret: [Cert, cert, key, keyPassword, ca]
    forms:
      bool: [unsafeSsl]
      hostsWithPorts: [address, addresses]
    conditions:
      - address or addresses or host or hosts
      - host needs port or ports or address or addresses
      - hosts needs ports or port or addresses or address

scalers:
  activemq:
    isQueue: true
    threshold: [targetQueueSize]
    defaultThreshold: 10
    activation: [activationTargetQueueSize]
    required: [username, password]
    fromEnv: [username, password]
    fromAuth: [username, password]
    forms:
      int: [targetQueueSize, activationTargetQueueSize]
    others: [managementEndpoint, destinationName, brokerName, corsHeader, restAPITemplate]
    conditions:
      - managementEndpoint or restAPITemplate
      - destinationName or restAPITemplate
      - brokerName or restAPITemplate
  apache-kafka:
    also: [*aws]
    isQueue: true
    threshold: [lagThreshold]
    defaultThreshold: 10
    activation: [activationLagThreshold]
    required: [bootstrapServers, consumerGroup]
    fromEnv: [bootstrapServers, consumerGroup, topic]
    fromAuth: [sasl, tls]
    secret: [username, password, cert, key, keyPassword, ca]
    forms:
      int: [lagThreshold, activationLagThreshold]
      bool: [allowIdleConsumers, excludePersistentLag, scaleToZeroOnInvalidOffset, limitToPartitionsWithLag, ensureEvenDistributionOfPartitions]
      partitions: [partitionLimitation]
    oneOf:
      offsetResetPolicy: [earliest, latest]
      sasl: [none, plaintext, scram_sha256, scram_sha512, gssapi, aws_msk_iam]
      tls: [enable, disable]
    others: [awsRegion]
    conditions:
      - allowIdleConsumers=true excludes limitToPartitionsWithLag=true
      - limitToPartitionsWithLag=true needs topic
      - sasl=plaintext needs username
      - sasl=plaintext needs password
      - sasl=aws_msk_iam needs awsRegion
      - sasl=aws_msk_iam needs tls=enable
  arangodb:
    also: [*authModes]
    threshold: [queryValue]
    formulaReplacesThreshold: true
    activation: [activationQueryValue]
    required: [endpoints, dbName, collection, query]
    fromAuth: [endpoints, dbName]
    forms:
      number: [queryValue, activationQueryValue]
      bool: [unsafeSsl]
      int: [connectionLimit]
  artemis-queue:
    isQueue: true
    threshold: [queueLength]
    defaultThreshold: 10
    activation: [activationQueueLength]
    defaultActivation: 10
    required: [username, password]
    fromEnv: [username, password]
    fromAuth: [username, password]
    secret: [ca, cert, key, keyPassword]
    forms:
      int: [queueLength, activationQueueLength]
      bool: [unsafeSsl]
    others: [managementEndpoint, queueName, brokerName, brokerAddress, restApiTemplate, corsHeader]
    conditions:
      - managementEndpoint or restApiTemplate
      - queueName or restApiTemplate
      - brokerName or restApiTemplate
      - brokerAddress or restApiTemplate
      - cert needs key
      - key needs cert
  aws-cloudwatch:
    also: [*awsCredentials]
    threshold: [targetMetricValue]
    activation: [activationTargetMetricValue]
    required: [minMetricValue, awsRegion]
    fromAuth: [awsRegion]
    forms:
      number: [targetMetricValue, activationTargetMetricValue, minMetricValue]
      bool: [ignoreNullValues]
      int: [metricCollectionTime, metricEndTimeOffset]
      cloudWatchPeriod: [metricStatPeriod]
    oneOf:
      metricUnit: [Seconds, Microseconds, Milliseconds, Bytes, Kilobytes, Megabytes, Gigabytes, Terabytes, Bits, Kilobits, Megabits, Gigabits,
        Terabits, Percent, Count, "Bytes/Second", "Kilobytes/Second", "Megabytes/Second", "Gigabytes/Second", "Terabytes/Second", "Bits/Second",
        "Kilobits/Second", "Megabits/Second", "Gigabits/Second", "Terabits/Second", "Count/Second", None]
    others: [namespace, metricName, dimensionName, dimensionValue, expression, metricStat, awsAccountId, awsEndpoint, identityOwner]
    conditions:
      - metricName or expression
      - namespace or expression
      - dimensionName or expression
      - dimensionValue or expression
  aws-dynamodb:
    also: [*awsCredentials]
    threshold: [targetValue]
    formulaReplacesThreshold: true
    activation: [activationTargetValue]
    required: [tableName, awsRegion, keyConditionExpression, expressionAttributeNames, expressionAttributeValues]
    fromAuth: [awsRegion]
    forms:
      int: [targetValue, activationTargetValue]
      jsonObject: [expressionAttributeNames, expressionAttributeValues]
    others: [awsEndpoint, indexName, filterExpression, identityOwner]
  aws-dynamodb-streams:
    also: [*awsCredentials]
    threshold: [shardCount]
    defaultThreshold: 2
    activation: [activationShardCount]
    required: [tableName, awsRegion]
    fromAuth: [awsRegion]
    forms:
      int: [shardCount, activationShardCount]
    others: [awsEndpoint, identityOwner]
  aws-kinesis-stream:
    also: [*awsCredentials]
    threshold: [shardCount]
    defaultThreshold: 2
    activation: [activationShardCount]
    required: [streamName, awsRegion]
    fromAuth: [awsRegion]
    forms:
      int: [shardCount, activationShardCount]
    others: [awsEndpoint, identityOwner]
  aws-sqs-queue:
    also: [*awsCredentials]
    isQueue: true
    threshold: [queueLength]
    defaultThreshold: 5
    activation: [activationQueueLength]
    required: [queueURL, awsRegion]
    fromEnv: [queueURL]
    fromAuth: [awsRegion]
    forms:
      int: [queueLength, activationQueueLength]
      bool: [scaleOnInFlight, scaleOnDelayed]
      sqsQueue: [queueURL]
    others: [awsEndpoint, identityOwner]
  azure-app-insights:
    also: [*azure]
    threshold: [targetValue]
    formulaReplacesThreshold: true
    activation: [activationTargetValue]
    required: [metricId, metricAggregationTimespan, metricAggregationType, applicationInsightsId, tenantId]
    fromEnv: [applicationInsightsId, tenantId, activeDirectoryClientId, activeDirectoryClientPassword]
    fromAuth: [applicationInsightsId, tenantId, activeDirectoryClientId]
    secret: [activeDirectoryClientPassword]
    forms:
      number: [targetValue, activationTargetValue]
      bool: [ignoreNullValues]
      hoursAndMinutes: [metricAggregationTimespan]
    others: [metricFilter, cloud, appInsightsResourceURL]
    conditions:
      - activeDirectoryClientId or podIdentity
      - activeDirectoryClientPassword or podIdentity
  azure-blob:
    also: [*azure]
    isQueue: true
    threshold: [blobCount]
    defaultThreshold: 5
    activation: [activationBlobCount]
    required: [blobContainerName]
    fromEnv: [connection]
    fromAuth: [connection]
    forms:
      int: [blobCount, activationBlobCount]
      bool: [recursive]
    others: [blobDelimiter, blobPrefix, globPattern, endpointSuffix, accountName]
    conditions:
      - connection or podIdentity
      - podIdentity needs accountName
  azure-data-explorer:
    also: [*azure]
    threshold: [threshold]
    activation: [activationThreshold]
    required: [databaseName, endpoint, query]
    fromEnv: [tenantId, clientId]
    fromAuth: [tenantId, clientId]
    secret: [clientSecret]
    forms:
      number: [threshold, activationThreshold]
    conditions:
      - tenantId or podIdentity
      - clientId or podIdentity
      - clientSecret or podIdentity
  azure-eventhub:
    also: [*azure]
    isQueue: true
    threshold: [unprocessedEventThreshold]
    defaultThreshold: 64
    activation: [activationUnprocessedEventThreshold]
    fromEnv: [connection, storageConnection, eventHubNamespace, eventHubName]
    secret: [connection, storageConnection]
    forms:
      int: [unprocessedEventThreshold, activationUnprocessedEventThreshold, stalePartitionInfoThreshold]
    others: [consumerGroup, storageAccountName, blobContainer, checkpointStrategy]
    conditions:
      - connection or podIdentity
      - storageConnection or podIdentity
      - storageConnection or storageAccountName
      - podIdentity needs eventHubNamespace
      - podIdentity needs eventHubName
  azure-log-analytics:
    also: [*azure]
    threshold: [threshold]
    activation: [activationThreshold]
    required: [workspaceId, query]
    fromEnv: [tenantId, clientId, clientSecret, workspaceId]
    fromAuth: [tenantId, clientId, clientSecret, workspaceId]
    forms:
      number: [threshold, activationThreshold]
      bool: [unsafeSsl]
      duration: [timeout]
    others: [logAnalyticsResourceURL, cloud]
    conditions:
      - tenantId or podIdentity
      - clientId or podIdentity
      - clientSecret or podIdentity
  azure-monitor:
    also: [*azure]
    threshold: [targetValue]
    activation: [activationTargetValue]
    required: [resourceURI, tenantId, subscriptionId, resourceGroupName, metricName, metricAggregationType]
    fromEnv: [activeDirectoryClientId, activeDirectoryClientPassword]
    fromAuth: [activeDirectoryClientId, activeDirectoryClientPassword]
    forms:
      number: [targetValue, activationTargetValue]
      azureResource: [resourceURI]
      clockTime: [metricAggregationInterval]
    oneOf:
      metricAggregationType: [Average, Count, Maximum, Minimum, None, Total]
    others: [metricNamespace, metricFilter, cloud, azureResourceManagerEndpoint]
    conditions:
      - activeDirectoryClientId or podIdentity
      - activeDirectoryClientPassword or podIdentity
  azure-pipelines:
    isQueue: true
    threshold: [targetPipelinesQueueLength]
    defaultThreshold: 1
    activation: [activationTargetPipelinesQueueLength]
    required: [organizationURL]
    fromEnv: [organizationURL, personalAccessToken]
    fromAuth: [organizationURL]
    secret: [personalAccessToken]
    forms:
      int: [poolID, targetPipelinesQueueLength, activationTargetPipelinesQueueLength, jobsToFetch]
      bool: [fetchUnfinishedJobsOnly, requireAllDemands, requireAllDemandsAndIgnoreOthers, caseInsensitiveDemandsProcessing]
    others: [parent, demands, poolName]
    conditions:
      - personalAccessToken or podIdentity
      - poolName or poolID
      - jobsToFetch excludes fetchUnfinishedJobsOnly
      - jobsToFetch excludes parent
  azure-queue:
    also: [*azure]
    isQueue: true
    threshold: [queueLength]
    defaultThreshold: 5
    activation: [activationQueueLength]
    required: [queueName]
    fromEnv: [connection]
    fromAuth: [connection]
    forms:
      int: [activationQueueLength, queueLength]
    oneOf:
      queueLengthStrategy: [all, visibleonly]
    others: [accountName, endpointSuffix]
    conditions:
      - connection or podIdentity
      - podIdentity needs accountName
  azure-servicebus:
    also: [*azure]
    isQueue: true
    threshold: [messageCount]
    defaultThreshold: 5
    activation: [activationMessageCount]
    fromEnv: [connection]
    secret: [connection]
    forms:
      int: [messageCount, activationMessageCount]
      bool: [useRegex]
    oneOf:
      operation: [sum, max, avg]
    others: [queueName, topicName, subscriptionName, namespace]
    conditions:
      - queueName or topicName
      - queueName excludes topicName
      - queueName excludes subscriptionName
      - topicName needs subscriptionName
      - connection or podIdentity
      - podIdentity needs namespace
  beanstalkd:
    isQueue: true
    threshold: [value]
    activation: [activationValue]
    required: [server, tube]
    forms:
      number: [value, activationValue]
      bool: [includeDelayed]
      duration: [timeout]
  cassandra:
    threshold: [targetQueryValue]
    activation: [activationTargetQueryValue]
    required: [username, password, clusterIPAddress, keyspace, query]
    secret: [password, tls, cert, key, ca]
    forms:
      int: [port, protocolVersion, targetQueryValue, activationTargetQueryValue]
    others: [consistency]
    conditions:
      - port or clusterIPAddress=*:*
  couchdb:
    threshold: [queryValue]
    formulaReplacesThreshold: true
    activation: [activationQueryValue]
    fromEnv: [connectionString, password]
    fromAuth: [connectionString, host, port, username, password, dbName]
    forms:
      int: [queryValue, activationQueryValue]
    others: [query]
    conditions:
      - connectionString or host
      - host needs port or connectionString
      - host needs username or connectionString
      - host needs password or connectionString
      - host needs dbName or connectionString
  cpu: &cpu
    others: [type, value, containerName]
  memory: *cpu
  cron:
    defaultThreshold: 1
    required: [start, end, timezone, desiredReplicas]
  datadog:
    threshold: [targetValue, queryValue]
    formulaReplacesThreshold: true
    activation: [activationQueryValue, activationTargetValue]
    secret: [datadogNamespace, datadogMetricsService, datadogMetricsServicePort, unsafeSsl, authMode, token, apiKey, appKey, datadogSite]
    forms:
      number: [activationTargetValue, activationQueryValue, metricUnavailableValue, targetValue, queryValue]
      int: [age, timeWindowOffset, lastAvailablePointOffset]
      bool: [useClusterAgentProxy]
      duration: [timeout]
      datadogQuery: [query]
    oneOf:
      queryAggregator: [average, max]
    others: [datadogMetricName, datadogMetricNamespace, hpaMetricName, type]
    conditions:
      - query or useClusterAgentProxy=true
      - apiKey or useClusterAgentProxy=true
      - appKey or useClusterAgentProxy=true
      - useClusterAgentProxy=true needs datadogMetricName
      - useClusterAgentProxy=true needs datadogMetricNamespace
      - useClusterAgentProxy=true needs datadogMetricsService
      - useClusterAgentProxy=true needs datadogNamespace
  dynatrace:
    threshold: [threshold]
    activation: [activationThreshold]
    required: [host, token]
    fromAuth: [host]
    secret: [token]
    forms:
      int: [queryTimeoutSeconds, queryPollingTries]
      duration: [queryPollingWait]
      number: [threshold, activationThreshold]
    others: [metricSelector, query, from]
    conditions:
      - metricSelector or query
      - metricSelector excludes query
      - query excludes from
  elastic-forecast:
    threshold: [targetValue]
    activation: [activationTargetValue]
    required: [jobID]
    fromEnv: [password]
    fromAuth: [addresses, username, password, cloudID, apiKey]
    forms:
      bool: [unsafeSsl]
      duration: [lookAhead]
      number: [targetValue, activationTargetValue]
    others: [index, partitionFieldValue, byFieldValue]
    conditions:
      - addresses or cloudID
      - cloudID needs apiKey
      - apiKey needs cloudID
      - cloudID excludes addresses
      - addresses needs username
      - addresses needs password
  elasticsearch:
    threshold: [targetValue]
    activation: [activationTargetValue]
    required: [index, valueLocation]
    fromEnv: [password]
    fromAuth: [addresses, username, password, cloudID, apiKey, index, searchTemplateName, query, valueLocation, targetValue]
    forms:
      bool: [unsafeSsl, ignoreNullValues]
      number: [targetValue, activationTargetValue]
    others: [parameters, metricName]
    conditions:
      - addresses or cloudID
      - cloudID needs apiKey
      - apiKey needs cloudID
      - cloudID excludes addresses
      - addresses needs username
      - addresses needs password
      - searchTemplateName or query
      - searchTemplateName excludes query
  etcd:
    threshold: [value]
    activation: [activationValue]
    required: [endpoints, watchKey]
    fromEnv: [username, password]
    secret: [username, password, tls, cert, key, keyPassword, ca]
    forms:
      number: [value, activationValue]
      int: [watchProgressNotifyInterval]
    conditions:
      - username needs password
      - password needs username
  external: &external
    required: [scalerAddress]
    secret: [caCert, tlsClientCert, tlsClientKey]
    forms:
      bool: [enableTLS, unsafeSsl]
  external-push: *external
  forgejo-runner:
    defaultThreshold: 1
    required: [token, address, labels]
    fromEnv: [token]
    secret: [token]
    forms:
      bool: [global]
    others: [owner, org, repo]
  gcp-cloudtasks:
    also: [*gcp]
    isQueue: true
    threshold: [value]
    defaultThreshold: 100
    activation: [activationValue]
    required: [queueName, projectID]
    fromEnv: [credentials, credentialsFromEnvFile]
    forms:
      number: [value, activationValue]
      int: [filterDuration]
  gcp-pubsub:
    also: [*gcp]
    isQueue: true
    threshold: [value, subscriptionSize]
    defaultThreshold: 10
    activation: [activationValue]
    fromEnv: [subscriptionName, topicName, credentials, credentialsFromEnvFile]
    forms:
      int: [subscriptionSize]
      number: [value, activationValue, valueIfNull]
      duration: [timeHorizon]
    others: [mode, aggregation]
    conditions:
      - subscriptionName or topicName
      - subscriptionName excludes topicName
  gcp-stackdriver:
    also: [*gcp]
    threshold: [targetValue]
    defaultThreshold: 5
    activation: [activationTargetValue]
    required: [projectId, filter]
    fromEnv: [credentials, credentialsFromEnvFile]
    forms:
      number: [targetValue, activationTargetValue, valueIfNull]
      int: [filterDuration, alignmentPeriodSeconds]
    others: [alignmentAligner, alignmentReducer]
  gcp-storage:
    also: [*gcp]
    isQueue: true
    threshold: [targetObjectCount]
    defaultThreshold: 100
    activation: [activationTargetObjectCount]
    required: [bucketName]
    fromEnv: [credentials, credentialsFromEnvFile]
    forms:
      int: [targetObjectCount, activationTargetObjectCount, maxBucketItemsToScan]
    others: [blobDelimiter, blobPrefix]
  github-runner:
    isQueue: true
    threshold: [targetWorkflowQueueLength]
    defaultThreshold: 1
    required: [owner, runnerScope]
    fromEnv: [githubApiURL, owner, runnerScope, repos, labels, noDefaultLabels, enableEtags, matchUnlabeledJobsWithUnlabeledRunners,
      targetWorkflowQueueLength, applicationID, installationID]
    secret: [personalAccessToken, appKey]
    forms:
      bool: [noDefaultLabels, enableEtags, matchUnlabeledJobsWithUnlabeledRunners]
      int: [targetWorkflowQueueLength, applicationID, installationID]
    oneOf:
      runnerScope: [org, ent, repo]
    conditions:
      - personalAccessToken or appKey
      - applicationID needs installationID
      - installationID needs applicationID
      - applicationID needs appKey
      - appKey needs applicationID
  graphite:
    threshold: [threshold]
    defaultThreshold: 100
    activation: [activationThreshold]
    required: [serverAddress, query, queryTime]
    secret: [username, password]
    forms:
      number: [threshold, activationThreshold]
      httpUrl: [serverAddress]
    oneOf:
      authMode: [basic]
    conditions:
      - authMode=basic needs username
  huawei-cloudeye:
    threshold: [targetMetricValue]
    activation: [activationTargetMetricValue]
    required: [namespace, metricName, dimensionName, dimensionValue, IdentityEndpoint, ProjectID, DomainID, Region, Domain, AccessKey, SecretKey]
    secret: [IdentityEndpoint, ProjectID, DomainID, Region, Domain, Cloud, AccessKey, SecretKey]
    forms:
      number: [targetMetricValue, activationTargetMetricValue, minMetricValue]
      int: [metricCollectionTime]
    oneOf:
      metricFilter: [average, max, min, sum]
    others: [metricPeriod]
  ibmmq:
    isQueue: true
    threshold: [queueDepth]
    defaultThreshold: 20
    activation: [activationQueueDepth]
    required: [host, username, password]
    fromEnv: [username, password]
    fromAuth: [username, password]
    secret: [ca, cert, key, keyPassword]
    forms:
      int: [queueDepth, activationQueueDepth]
      bool: [unsafeSsl]
      httpUrl: [host]
    oneOf:
      operation: [max, avg, sum]
    others: [queueName, queueNames]
    conditions:
      - queueName or queueNames
      - cert needs key
      - key needs cert
  influxdb:
    threshold: [thresholdValue]
    formulaReplacesThreshold: true
    activation: [activationThresholdValue]
    required: [query, serverURL]
    fromEnv: [authToken, organizationName]
    fromAuth: [authToken, organizationName, database, serverURL]
    forms:
      bool: [unsafeSsl]
      number: [thresholdValue, activationThresholdValue]
      httpUrl: [serverURL]
    oneOf:
      influxVersion: ["2", "3"]
    others: [queryType, metricKey]
    conditions:
      - organizationName or influxVersion=3
      - influxVersion=3 needs database
      - influxVersion=3 needs metricKey
  kafka:
    also: [*aws]
    isQueue: true
    threshold: [lagThreshold]
    defaultThreshold: 10
    activation: [activationLagThreshold]
    required: [bootstrapServers, consumerGroup]
    fromEnv: [bootstrapServers, consumerGroup, topic]
    fromAuth: [tls, sasl, saslTokenProvider]
    secret: [ca, cert, key, keyPassword, username, password, scopes, oauthTokenEndpointUri, oauthExtensions, keytab, realm, kerberosConfig,
      kerberosServiceName, kerberosDisableFAST]
    forms:
      int: [lagThreshold, activationLagThreshold]
      bool: [allowIdleConsumers, excludePersistentLag, scaleToZeroOnInvalidOffset, limitToPartitionsWithLag, ensureEvenDistributionOfPartitions,
        unsafeSsl]
      partitions: [partitionLimitation]
      kafkaVersion: [version]
    oneOf:
      offsetResetPolicy: [latest, earliest]
      tls: [enable, disable]
      sasl: [none, plaintext, scram_sha256, scram_sha512, oauthbearer, gssapi]
      saslTokenProvider: [bearer, aws_msk_iam]
    others: [awsRegion]
    conditions:
      - allowIdleConsumers=true excludes limitToPartitionsWithLag=true
      - limitToPartitionsWithLag=true needs topic
      - limitToPartitionsWithLag=true excludes ensureEvenDistributionOfPartitions=true
      - ensureEvenDistributionOfPartitions=true needs topic
      - sasl=plaintext|scram_sha256|scram_sha512|gssapi needs username
      - sasl=plaintext|scram_sha256|scram_sha512 needs password
      - sasl=oauthbearer needs oauthTokenEndpointUri or saslTokenProvider=aws_msk_iam
      - sasl=oauthbearer and saslTokenProvider=aws_msk_iam needs tls=enable
      - sasl=oauthbearer and saslTokenProvider=aws_msk_iam needs awsRegion
  kubernetes-resource:
    threshold: [targetValue]
    activation: [activationTargetValue]
    required: [resourceKind, resourceName, key]
    forms:
      number: [targetValue, activationTargetValue]
    oneOf:
      resourceKind: [ConfigMap, Secret]
      format: [number, json, yaml]
      valueType: [float64, int64, quantity]
    others: [valueLocation]
    conditions:
      - format=json|yaml needs valueLocation
      - valueLocation needs format=json|yaml
  kubernetes-workload:
    threshold: [value]
    formulaReplacesThreshold: true
    activation: [activationValue]
    required: [podSelector]
    forms:
      number: [value, activationValue]
      bool: [groupByNode]
      labelSelector: [podSelector]
  liiklus:
    isQueue: true
    threshold: [lagThreshold]
    defaultThreshold: 10
    activation: [activationLagThreshold]
    required: [address, topic, group]
    forms:
      int: [lagThreshold, activationLagThreshold, groupVersion]
  loki:
    also: [*authModes]
    threshold: [threshold]
    activation: [activationThreshold]
    required: [serverAddress, query]
    forms:
      number: [threshold, activationThreshold]
      bool: [ignoreNullValues, unsafeSsl]
      httpUrl: [serverAddress]
    others: [tenantName]
  metrics-api:
    also: [*authModes]
    threshold: [targetValue]
    formulaReplacesThreshold: true
    activation: [activationTargetValue]
    required: [url, valueLocation]
    forms:
      number: [targetValue, activationTargetValue]
      bool: [unsafeSsl, aggregateFromKubeServiceEndpoints]
      duration: [timeout]
      httpUrl: [url]
      valuePath: [valueLocation]
    oneOf:
      format: [prometheus, json, xml, yaml]
      aggregationType: [average, sum, max, min]
  mongodb:
    threshold: [queryValue]
    activation: [activationQueryValue]
    required: [dbName, collection, query]
    fromEnv: [connectionString, password]
    fromAuth: [connectionString, scheme, host, port, username, password, dbName]
    secret: [tls, cert, key, keyPassword, ca]
    forms:
      number: [queryValue, activationQueryValue]
    conditions:
      - connectionString or host
      - host needs username or connectionString
      - host needs password or connectionString
      - host needs port or connectionString or scheme=mongodb+srv
  mssql:
    threshold: [targetValue]
    activation: [activationTargetValue]
    required: [query]
    fromEnv: [connectionString, password]
    fromAuth: [username, host, port, database]
    secret: [connectionString, password]
    forms:
      int: [port]
      number: [targetValue, activationTargetValue]
    conditions:
      - connectionString or host
  mysql:
    threshold: [queryValue]
    activation: [activationQueryValue]
    required: [query]
    fromEnv: [connectionString, username, password]
    fromAuth: [username, host, port, dbName]
    secret: [connectionString, password]
    forms:
      number: [queryValue, activationQueryValue]
    others: [metricName]
    conditions:
      - connectionString or host
  nats-jetstream:
    isQueue: true
    threshold: [lagThreshold]
    defaultThreshold: 10
    activation: [activationLagThreshold]
    required: [stream, consumer, natsServerMonitoringEndpoint]
    fromAuth: [account, accountID, natsServerMonitoringEndpoint]
    forms:
      int: [lagThreshold, activationLagThreshold]
      bool: [useHttps]
    conditions:
      - account or accountID
  new-relic:
    threshold: [threshold]
    activation: [activationThreshold]
    required: [account, queryKey, nrql]
    fromAuth: [account, region, queryKey]
    forms:
      int: [account]
      bool: [noDataError]
      number: [threshold, activationThreshold]
  nsq:
    isQueue: true
    threshold: [depthThreshold]
    defaultThreshold: 10
    activation: [activationDepthThreshold]
    required: [nsqLookupdHTTPAddresses, topic, channel]
    fromEnv: [nsqLookupdHTTPAddresses, topic, channel, depthThreshold, activationDepthThreshold, useHttps, unsafeSsl]
    forms:
      int: [depthThreshold, activationDepthThreshold]
      bool: [useHttps, unsafeSsl]
  opensearch:
    threshold: [targetValue]
    activation: [activationTargetValue]
    required: [addresses, index, valueLocation]
    fromEnv: [password]
    fromAuth: [addresses, enableTLS, username, password, caCert, clientCert, clientKey, index, searchTemplateName, query, valueLocation, targetValue]
    forms:
      bool: [unsafeSsl, enableTLS, ignoreNullValues]
      number: [targetValue, activationTargetValue]
    others: [parameters, metricName]
    conditions:
      - username or enableTLS=true
      - password or enableTLS=true
      - enableTLS=true needs clientCert
      - enableTLS=true needs clientKey
      - searchTemplateName or query
      - searchTemplateName excludes query
  openstack-metric:
    activation: [activationThreshold]
    required: [metricsURL, metricID, aggregationMethod, granularity]
    secret: [authURL, userID, password, appCredentialSecret]
    forms:
      int: [granularity, timeout]
      number: [threshold, activationThreshold]
    conditions:
      - authURL
      - userID or appCredentialSecret
      - userID needs password
  openstack-swift:
    threshold: [objectCount]
    defaultThreshold: 2
    activation: [activationObjectCount]
    required: [containerName, authURL]
    secret: [userID, password, projectID, authURL, appCredentialID, appCredentialSecret, regionName]
    forms:
      int: [objectCount, activationObjectCount, timeout]
      bool: [onlyFiles]
    others: [swiftURL, objectPrefix, objectDelimiter, objectLimit]
    conditions:
      - userID or appCredentialID
      - userID needs password
      - userID needs projectID
      - appCredentialID needs appCredentialSecret or userID
  postgresql:
    threshold: [targetQueryValue]
    formulaReplacesThreshold: true
    activation: [activationTargetQueryValue]
    required: [query]
    fromEnv: [connection, password]
    fromAuth: [host, port, userName, dbName, sslmode]
    secret: [connection, password]
    forms:
      number: [targetQueryValue, activationTargetQueryValue]
    conditions:
      - connection or host
      - host needs port or connection
      - host needs userName or connection
      - host needs dbName or connection
      - host needs sslmode or connection
  predictkube:
    also: [*authModes]
    threshold: [threshold]
    formulaReplacesThreshold: true
    activation: [activationThreshold]
    required: [prometheusAddress, query, predictHorizon, queryStep, historyTimeWindow, apiKey]
    secret: [apiKey]
    forms:
      number: [threshold, activationThreshold]
      httpUrl: [prometheusAddress]
  prometheus:
    also: [*authModes, *aws]
    threshold: [threshold]
    activation: [activationThreshold]
    required: [serverAddress, query]
    fromEnv: [credentials]
    fromAuth: [awsRegion]
    forms:
      pairs: [queryParameters, customHeaders]
      number: [threshold, activationThreshold]
      bool: [ignoreNullValues, unsafeSsl]
      duration: [timeout]
      httpUrl: [serverAddress]
    others: [namespace, identityOwner, cloud, azureManagedPrometheusResourceURL, credentialsFromEnvFile]
  pulsar:
    also: [*authModes]
    isQueue: true
    threshold: [msgBacklogThreshold]
    defaultThreshold: 10
    activation: [activationMsgBacklogThreshold]
    required: [adminURL, topic, subscription]
    fromEnv: [adminURL, topic, subscription]
    forms:
      int: [msgBacklogThreshold, activationMsgBacklogThreshold]
      bool: [isPartitionedTopic]
      httpUrl: [adminURL]
    others: [tls]
  rabbitmq:
    isQueue: true
    threshold: [value, queueLength]
    defaultThreshold: 20
    activation: [activationValue]
    required: [queueName, host]
    fromEnv: [host, username, password]
    fromAuth: [host, protocol, vhostName]
    secret: [username, password, ca, cert, key, keyPassword, tls, workloadIdentityResource]
    forms:
      number: [queueLength, value, activationValue]
      bool: [useRegex, excludeUnacknowledged, unsafeSsl]
      int: [pageSize]
      duration: [timeout]
    oneOf:
      mode: [QueueLength, MessageRate, DeliverGetRate, PublishedToDeliveredRatio, ExpectedQueueConsumptionTime]
      protocol: [auto, amqp, http]
    others: [operation]
    conditions:
      - "queueLength excludes mode; delete it, and set mode: QueueLength with a value"
      - "queueLength excludes value; delete it, and set mode: QueueLength with a value"
      - "value needs mode; add mode: QueueLength"
      - mode needs value; add value, with the amount that one pod should handle
      - "mode=MessageRate|DeliverGetRate|PublishedToDeliveredRatio|ExpectedQueueConsumptionTime excludes protocol=amqp; set protocol: http, and give the address of the management API as the host"
      - "mode=MessageRate|DeliverGetRate|PublishedToDeliveredRatio|ExpectedQueueConsumptionTime and host=amqp* needs protocol=http; set protocol: http, and give the address of the management API as the host"
      - "useRegex=true excludes protocol=amqp; set protocol: http, and give the address of the management API as the host"
      - "useRegex=true and host=amqp* needs protocol=http; set protocol: http, and give the address of the management API as the host"
      - "excludeUnacknowledged=true excludes protocol=amqp; set protocol: http, and give the address of the management API as the host"
      - "excludeUnacknowledged=true and host=amqp* needs protocol=http; set protocol: http, and give the address of the management API as the host"
      - timeout excludes protocol=amqp; delete it
      - timeout and host=amqp* needs protocol=http; delete timeout, which works only over HTTP
      - host needs host=amqp*|http* or protocol=amqp|http; start the host with amqp:// or http://
      - cert needs key
      - key needs cert
      - username needs password
      - password needs username
  redis: &redis
    also: [*redisConnection]
    isQueue: true
    threshold: [listLength]
    defaultThreshold: 5
    activation: [activationListLength]
    required: [listName]
    secret: [tls]
    forms:
      int: [listLength, activationListLength, databaseIndex]
      bool: [enableTLS]
  redis-cluster: *redis
  redis-sentinel: *redis
  redis-streams: &redisStreams
    also: [*redisConnection]
    isQueue: true
    threshold: [lagCount, pendingEntriesCount, streamLength]
    defaultThreshold: 5
    activation: [activationLagCount]
    required: [stream]
    secret: [tls]
    forms:
      int: [pendingEntriesCount, streamLength, lagCount, databaseIndex, activationLagCount]
      bool: [enableTLS]
    others: [consumerGroup]
  redis-cluster-streams: *redisStreams
  redis-sentinel-streams: *redisStreams
  selenium-grid:
    isQueue: true
    defaultThreshold: 1
    activation: [activationThreshold]
    required: [url]
    fromEnv: [authType, username, password, accessToken]
    fromAuth: [url]
    secret: [authType, username, password, accessToken]
    forms:
      int: [activationThreshold, nodeMaxSessions]
      bool: [unsafeSsl, enableManagedDownloads]
    others: [browserName, sessionBrowserName, browserVersion, platformName, capabilities]
  solace-direct-messaging:
    required: [solaceSempBaseURL, username, password, messageVpn, clientNamePattern]
    fromEnv: [username, password]
    secret: [username, password]
    forms:
      bool: [unsafeSSL]
      int: [queuedMessagesFactor, aggregatedClientTxByteRateTarget, aggregatedClientAverageTxByteRateTarget, aggregatedClientTxMsgRateTarget,
        aggregatedClientAverageTxMsgRateTarget, activationAggregatedClientTxByteRateTarget, activationAggregatedClientAverageTxByteRateTarget,
        activationAggregatedClientTxMsgRateTarget, activationAggregatedClientAverageTxMsgRateTarget]
    conditions:
      - aggregatedClientTxMsgRateTarget or aggregatedClientTxByteRateTarget or aggregatedClientAverageTxMsgRateTarget or aggregatedClientAverageTxByteRateTarget
  solace-event-queue:
    required: [solaceSempBaseURL, messageVpn, queueName, username, password]
    fromEnv: [username, password]
    fromAuth: [username, password]
    forms:
      int: [messageCountTarget, messageSpoolUsageTarget, messageReceiveRateTarget, activationMessageCountTarget, activationMessageSpoolUsageTarget,
        activationMessageReceiveRateTarget]
    conditions:
      - messageCountTarget or messageSpoolUsageTarget or messageReceiveRateTarget
  solarwinds:
    threshold: [targetValue]
    activation: [activationValue]
    required: [host, metricName, aggregation, intervalS]
    secret: [apiToken]
    forms:
      number: [targetValue, activationValue]
      int: [intervalS]
      httpUrl: [host]
    oneOf:
      aggregation: [COUNT, MIN, MAX, AVG, SUM, LAST]
    others: [filter]
  solr:
    threshold: [targetQueryValue]
    activation: [activationTargetQueryValue]
    required: [host, collection, username, password]
    fromAuth: [username, password]
    forms:
      number: [targetQueryValue, activationTargetQueryValue]
      httpUrl: [host]
    others: [query]
  splunk:
    threshold: [targetValue]
    activation: [activationValue]
    required: [username, host, activationValue, savedSearchName, valueField]
    secret: [apiToken, password, username]
    forms:
      bool: [unsafeSsl]
      int: [targetValue, activationValue]
      httpUrl: [host]
  splunk-observability:
    threshold: [targetValue]
    activation: [activationTargetValue]
    required: [accessToken, realm, query, duration, queryAggregator, activationTargetValue]
    secret: [accessToken, realm]
    forms:
      int: [duration]
      number: [targetValue, activationTargetValue]
  sumologic:
    threshold: [threshold]
    activation: [activationThreshold]
    required: [accessID, accessKey, host, queryType, timerange]
    secret: [accessID, accessKey]
    forms:
      bool: [unsafeSsl]
      duration: [quantization, logsPollingInterval, timerange]
      int: [maxRetries]
      number: [activationThreshold, threshold]
    oneOf:
      queryType: [logs, metrics]
      rollup: [Avg, Sum, Count, Min, Max]
      queryAggregator: [Latest, Avg, Sum, Count, Min, Max]
    others: [query, "query.*", resultQueryRowID, resultField, timezone]
    conditions:
      - queryType=logs needs query
      - queryType=logs needs resultField
      - queryType=metrics needs quantization
  temporal:
    isQueue: true
    threshold: [targetQueueSize]
    defaultThreshold: 5
    activation: [activationTargetQueueSize]
    required: [endpoint, taskQueue]
    fromEnv: [endpoint, namespace, taskQueue, buildId, workerDeploymentName, workerDeploymentBuildId, apiKey]
    secret: [apiKey, cert, key, keyPassword, ca]
    forms:
      int: [activationTargetQueueSize, targetQueueSize, minConnectTimeout]
      bool: [selectAllActive, selectUnversioned, unsafeSsl]
    others: [queueTypes, tlsServerName]
    conditions:
      - cert needs key
      - key needs cert
      - workerDeploymentName needs workerDeploymentBuildId
      - workerDeploymentBuildId needs workerDeploymentName
      - workerDeploymentName excludes buildId
