// Generated from settings/. Change that, and run: npm run generate
import type { Input } from "@pulumi/pulumi";
import type { NodeSource } from "../pools/node-source.ts";
import type { Part } from "./part.ts";

export interface BudgetSettings {
  /** US dollars an hour. */
  hourlyUsd?: number;
  /** US dollars a month of 730 hours. */
  monthlyUsd?: number;
}

export interface SupportNodesSettings {
  /** Their EC2 type. Default: `"m7i.large"`. */
  instanceType?: string;
  /** How many. Default: 2, or 3 for three etcd members. */
  nodes?: number;
}

export interface HybridSettings {
  /** The networks that your servers are in. Required. */
  nodeCidrs?: Array<string>;
  /** The networks that their pods get addresses from. Each server takes a /25. Required. */
  podCidrs?: Array<string>;
  /** The transit gateway or virtual private gateway that reaches them. Default: you add the routes. */
  gateway?: Input<string>;
  /** The join script works for 24 hours. Raise this number for a new one. Default: `1`. */
  activation?: number;
}

export interface EksSettings {
  /** The AWS region. Required. */
  region?: string;
  /** Kubernetes' version, in quotes. Default: `"1.36"`. */
  version?: string;
  /** The range of the VPC to create, from /16 to /20. Default: `10.0.0.0/16`. */
  vpcCidr?: string;
  /** Private subnets of your own VPC, with a route out, in two zones or more. Default: create a VPC. */
  subnets?: Input<Array<Input<string>>>;
  /** The range of Kubernetes' Services, from /12 to /24. Default: `"172.20.0.0/16"`. */
  serviceCidr?: string;
  /** Where the API is. With `private`, Pulumi must run where it can reach the VPC. Default: `"public"`. */
  endpoint?: "public" | "private";
  /** The addresses that may reach the API. Default: all for `public`, the VPC for `private`. */
  allowedCidrs?: Array<string>;
  /** IAM roles that administer the cluster, besides its creator. */
  admins?: Input<Array<Input<string>>>;
  /** The IAM role of pull-request previews. It may read the whole cluster. */
  previewRole?: Input<string>;
  /** The CPU nodes for the add-ons, etcd, NATS, frontends and proxies. */
  supportNodes?: SupportNodesSettings;
  /** Tags for everything. A change to them recycles the nodes. */
  tags?: Input<Record<string, Input<string>>>;
  /** The networks of your own servers, for pools with `hybrid: true`. */
  hybrid?: HybridSettings;
}

export interface ClusterSettings {
  /** The kubeconfig context. Default: the current one. */
  context?: string;
  /** The entry of `tandem:secrets` that holds a kubeconfig. Default: kubectl's. */
  kubeconfig?: string;
  /** Create an EKS cluster. */
  eks?: EksSettings;
}

export interface BorrowSettings {
  /** This stack's quota. Required. */
  cards?: number;
  /** The namespace of the stack that owns the pool of this name. Or set `selector`. */
  from?: Input<string>;
}

export interface RdmaSettings {
  /** The adapters to share, by interface name. Default: every Mellanox adapter. */
  interfaces?: Input<Array<Input<string>>>;
  /** The resource of an RDMA plugin that already runs. */
  resource?: Input<string>;
  /** For RoCE: the Multus networks that give a pod an interface on the adapters. InfiniBand needs none. */
  networks?: Input<Array<Input<string>>>;
}

export interface PoolSettings {
  /** The card. `instanceType` implies it. */
  accelerator?: "gaudi1" | "gaudi2" | "gaudi3" | "b50" | "b60" | "b65" | "b70" | "b570" | "b580" | "max1100" | "max1550" | "flex170" | "cloud-ai-100" | "cpu";
  /** Names of nodes to label, or a count with `selector` or `instanceType`. 0 parks the pool. Default: 1. */
  nodes?: number | Array<string>;
  /** Labels that the pool's nodes already have. */
  selector?: Input<Record<string, Input<string>>>;
  /** Cards in each node. Default: 8, or 1 for XPU cards. */
  cardsPerNode?: number;
  /** Usable memory of one card. Default: the catalog's. */
  memoryGiB?: number;
  /** Host memory that each node has for pods. Default: that of `instanceType`, or else unknown. */
  nodeMemoryGiB?: number;
  /** How pods get cards. Default: `"device-plugin"`. */
  allocation?: "device-plugin" | "dra";
  /** Set false where the cluster already runs the plugins or the DRA driver. Default: `true`. */
  installPlugins?: boolean;
  /** Other images for the plugins, by plugin name. */
  pluginImages?: Input<Record<string, Input<string>>>;
  /** Use a pool that another stack or an administrator owns. */
  borrow?: BorrowSettings;
  /** Taints that the nodes have, to tolerate. Tandem never taints a node that exists. */
  taints?: Array<string>;
  /** The workers' RuntimeClass, where Habana's runtime is not the default. */
  runtimeClass?: Input<string>;
  /** The host's group ids that own the cards' device files. */
  groups?: Array<number>;
  /** XPU workers see GPUs that are not theirs, such as an integrated one. Default: true, unless a worker takes all of `cardsPerNode`, or the plugin is not Tandem's GPU plugin. */
  otherGpus?: boolean;
  /** The Gaudi cards' external network ports are up. Default: false. */
  scaleOutPorts?: boolean;
  /** The Gaudi software on the nodes, in quotes. Images are checked against it. */
  gaudiSoftware?: string;
  /** The nodes have RDMA adapters, for `kvTransfer: direct`. Write `{}` for the defaults. */
  rdma?: RdmaSettings;
  /** What one node costs you, for hardware that has no list price. */
  hourlyUsdPerNode?: number;
  /** The EC2 type of a node group to create. */
  instanceType?: string;
  /** How the nodes are bought. Default: `on-demand`. */
  capacity?: "on-demand" | "spot";
  /** A capacity reservation. It needs `zone`. */
  reservation?: Input<string>;
  /** A placement group of yours, such as the reservation's. Default: with `rdma` and no `reservation`, a new one. */
  placementGroup?: Input<string>;
  /** The nodes' zone. Default: for cards, the first that offers the type. */
  zone?: string;
  /** Your own image, with the cards' driver in it. */
  ami?: Input<string>;
  /** The EKS image that the nodes run, or that `ami` is built on. Default: `al2023`, or `ubuntu` for DL1. */
  os?: "al2023" | "ubuntu";
  /** Each node's root volume. Default: `500Gi` with cards, `50Gi` without. */
  diskSize?: string;
  /** Your own servers, which join through EKS Hybrid Nodes. `nodes` is 0 until you say that they have. Default: `false`. */
  hybrid?: boolean;
  /** The vCPUs of a hybrid server, by which AWS bills it. */
  vcpusPerNode?: number;
}

export interface PeriodSettings {
  /** The days on which it starts. Default: `"Mon-Sun"`. */
  days?: string;
  /** When it starts. Allow for the time that a worker takes to start. Required. */
  from?: string;
  /** When it ends. A time before `from` is on the next day. Required. */
  to?: string;
  /** The time zone of both. Default: `"UTC"`. */
  timezone?: string;
  /** The smallest topology in these hours. Required. */
  topology?: string;
}

export interface ScaleSettings {
  /** The largest topology. Default: the largest of `topology` and `schedule`. */
  max?: string;
  /** The open requests to hold each worker at. Default: from the role's `maxNumSeqs`. */
  requestsPerWorker?: number;
  /** Give every card back after this long with no request. It needs `endpoint`. Default: never. */
  idleAfter?: string;
  /** Hours in which the smallest topology is a larger one. */
  schedule?: Array<PeriodSettings>;
  /** How long the load must stay low before a worker goes, `1h` at most. Default: three times as long as a worker usually takes to start. */
  shrinkAfter?: string;
}

export interface MountSettings {
  /** A PersistentVolumeClaim in the stack's namespace. */
  claim?: Input<string>;
  /** A folder on every node of the pool. */
  hostPath?: Input<string>;
  /** A ConfigMap in the stack's namespace. */
  configMap?: Input<string>;
  /** An NFS share, as `SERVER:/PATH`. */
  nfs?: Input<string>;
}

export interface SecretKeySettings {
  /** Required. */
  existingSecret?: Input<string>;
  /** Required. */
  key?: string;
}

export interface NgramSpeculationSettings {
  /** Tokens to guess ahead. Default: `3`. */
  tokens?: number;
  /** The longest n-gram to look for in the prompt. Default: `3`. */
  lookup?: number;
}

export interface RoleSettings {
  /** The image. Default: the maker's own, to which `vllm` adds Dynamo as the pod starts. `sglang` and `custom` have none. */
  image?: Input<string>;
  /** More arguments, one to an item. A role's follow the graph's. */
  args?: Input<Array<Input<string>>>;
  /** More environment variables. */
  env?: Input<Record<string, Input<string>>>;
  /** Environment variables whose values are secrets. */
  secretEnv?: Record<string, Input<string | SecretKeySettings>>;
  /** Processor cores to reserve for each pod. A worker with cards gets 2 for each card. */
  cpu?: string;
  /** Host memory to reserve for each pod. A worker's is sized from its model. */
  memory?: string;
  /** The host memory at which a pod is ended. Default: `16Gi` for a frontend or the mocker, and otherwise none. */
  memoryLimit?: string;
  /** More labels for these pods. A role's add to the graph's, and all add to the stack's. */
  podLabels?: Input<Record<string, Input<string>>>;
  /** More annotations for these pods, which add up as labels do. */
  podAnnotations?: Input<Record<string, Input<string>>>;
  /** The last resort: merged into the pod's spec. Lists of named items merge by name; the main container is `main`. */
  pod?: Input<Record<string, unknown>>;
  /** The pool to run on. Needless when there is one. */
  pool?: string;
  /** The size of `/dev/shm`, or `false` for the runtime's own. Default: `8Gi`. */
  sharedMemory?: string | boolean;
  /** 2 MiB huge pages for each pod. The nodes must have reserved them. */
  hugePages?: string;
  /** Cards that split each layer of the model. Default: 1. */
  tensorParallel?: number;
  /** Stages that each hold a run of the layers, on `tensorParallel` cards each. Default: 1. */
  pipelineParallel?: number;
  /** Ranks of one worker that take requests of their own and share the experts. Default: 1. */
  dataParallel?: number;
  /** Give each card some experts whole, instead of a slice of every one. Default: false. */
  expertParallel?: boolean;
  /** Nodes that one worker's cards are spread over. Default: 1. */
  nodesPerWorker?: number;
  /** The longest prompt plus answer, in tokens. Default: the model's own. */
  maxModelLen?: number;
  /** Requests that one worker runs at once. Default: the engine's; on Gaudi, no more than warm-up has memory for. */
  maxNumSeqs?: number;
  /** The share of a card's memory that the engine takes. Default: the engine's. */
  memoryUtilization?: number;
  /** The type of weights and activations. */
  dtype?: "auto" | "bfloat16" | "float16" | "float32";
  /** vLLM's quantization method. `fp8` works on both families; on Gaudi it needs `calibrationFile`. */
  quantization?: Input<string>;
  /** Gaudi's FP8 calibration (`QUANT_CONFIG`), under one of `mounts`. */
  calibrationFile?: Input<string>;
  /** The type of the KV cache, such as `fp8`. */
  kvCacheDtype?: Input<string>;
  /** Reuse the KV cache of shared prefixes. Default: on, but for recurrent models on vllm-gaudi before 0.30. */
  prefixCaching?: boolean;
  /** Tokens in a KV block. Default: 128, or 64 on XPU. */
  blockSize?: number;
  /** On Gaudi, compile before serving and keep the recipes. Default: true. */
  warmup?: boolean;
  /** Host memory for KV blocks that no longer fit the card. */
  kvOffloadGiB?: number;
  /** Speculative decoding from the prompt's own n-grams. */
  ngramSpeculation?: NgramSpeculationSettings;
}

export interface ComponentSettings {
  /** The image. Default: the maker's own, to which `vllm` adds Dynamo as the pod starts. `sglang` and `custom` have none. */
  image?: Input<string>;
  /** More arguments, one to an item. A role's follow the graph's. */
  args?: Input<Array<Input<string>>>;
  /** More environment variables. */
  env?: Input<Record<string, Input<string>>>;
  /** Environment variables whose values are secrets. */
  secretEnv?: Record<string, Input<string | SecretKeySettings>>;
  /** Processor cores to reserve for each pod. A worker with cards gets 2 for each card. */
  cpu?: string;
  /** Host memory to reserve for each pod. A worker's is sized from its model. */
  memory?: string;
  /** The host memory at which a pod is ended. Default: `16Gi` for a frontend or the mocker, and otherwise none. */
  memoryLimit?: string;
  /** More labels for these pods. A role's add to the graph's, and all add to the stack's. */
  podLabels?: Input<Record<string, Input<string>>>;
  /** More annotations for these pods, which add up as labels do. */
  podAnnotations?: Input<Record<string, Input<string>>>;
  /** The last resort: merged into the pod's spec. Lists of named items merge by name; the main container is `main`. */
  pod?: Input<Record<string, unknown>>;
  /** The pool to run on. Needless when there is one. */
  pool?: string;
  /** The size of `/dev/shm`, or `false` for the runtime's own. Default: `8Gi`. */
  sharedMemory?: string | boolean;
  /** 2 MiB huge pages for each pod. The nodes must have reserved them. */
  hugePages?: string;
  /** The program and its arguments, with no shell between. Required. */
  command?: Input<Array<Input<string>>>;
  /** How many pods. Default: `1`. */
  replicas?: number;
  /** Cards for each pod. Default: `0`. */
  cards?: number;
  /** The folder to start in. */
  workingDir?: Input<string>;
  /** A Kubernetes probe. Default: the frontend's port opens; others are ready at once. */
  readinessProbe?: Input<Record<string, unknown>>;
  /** A Kubernetes probe. Default: none. */
  livenessProbe?: Input<Record<string, unknown>>;
}

export interface QuestionSettings {
  /** A user's message in a chat. */
  ask?: Input<string>;
  /** Or the start of a text, for a plain completion. */
  complete?: Input<string>;
  /** Text that the answer must hold, in the same case. Required. */
  expect?: Input<string>;
  /** The longest answer. Default: 1024 for `ask`, or 8192 with a reasoning parser, and 32 for `complete`, and at most half the context. */
  maxTokens?: number;
}

export interface GateSettings {
  /** Your own questions, asked at temperature 0. The mocker skips them. */
  questions?: Array<QuestionSettings>;
  /** Compare the model with itself, to find a damaged KV cache, and ask what pictures show; or, if it embeds or reranks, texts with their paraphrases. Default: true, except for `mocker` and `custom`; with speculation on Gaudi, all but the first. */
  compare?: boolean;
  /** How often the live graph is asked again, or `never`. Default: `15m`. */
  every?: string;
  /** Refuse a generation whose first-token or inter-token time exceeds the last one's by more than this share: 0.3 is 30%. Default: no limit. */
  maxSlowdown?: number;
  /** For `custom`, or a model that writes no text: the one route to ask, which the proxy also exposes. */
  path?: string;
  /** JSON to POST to `path`. Default: a GET. */
  body?: Input<string>;
  /** Text that the answer from `path` must hold. */
  expect?: Input<string>;
}

export interface FrontendSettings {
  /** How many frontends. Default: `1`. */
  replicas?: number;
  /** The image. Default: the maker's own, to which `vllm` adds Dynamo as the pod starts. `sglang` and `custom` have none. */
  image?: Input<string>;
  /** More arguments, one to an item. A role's follow the graph's. */
  args?: Input<Array<Input<string>>>;
  /** More environment variables. */
  env?: Input<Record<string, Input<string>>>;
  /** Environment variables whose values are secrets. */
  secretEnv?: Record<string, Input<string | SecretKeySettings>>;
  /** Processor cores to reserve for each pod. A worker with cards gets 2 for each card. */
  cpu?: string;
  /** Host memory to reserve for each pod. A worker's is sized from its model. */
  memory?: string;
  /** The host memory at which a pod is ended. Default: `16Gi` for a frontend or the mocker, and otherwise none. */
  memoryLimit?: string;
  /** More labels for these pods. A role's add to the graph's, and all add to the stack's. */
  podLabels?: Input<Record<string, Input<string>>>;
  /** More annotations for these pods, which add up as labels do. */
  podAnnotations?: Input<Record<string, Input<string>>>;
  /** The last resort: merged into the pod's spec. Lists of named items merge by name; the main container is `main`. */
  pod?: Input<Record<string, unknown>>;
}

export interface ProxySettings {
  /** How many proxies. Default: `1`. */
  replicas?: number;
  /** More labels for these pods. A role's add to the graph's, and all add to the stack's. */
  podLabels?: Input<Record<string, Input<string>>>;
  /** More annotations for these pods, which add up as labels do. */
  podAnnotations?: Input<Record<string, Input<string>>>;
  /** The last resort: merged into the pod's spec. Lists of named items merge by name; the main container is `main`. */
  pod?: Input<Record<string, unknown>>;
}

export interface GatewaySettings {
  /** The Gateway. Required. */
  name?: Input<string>;
  /** Its namespace. Default: the stack's. */
  namespace?: Input<string>;
  /** Its listener, which must be the one that ends TLS. Default: `"https"`. */
  listener?: Input<string>;
}

export interface ExposeSettings {
  /** How it is reached from outside the cluster. Required. */
  type?: "LoadBalancer" | "Ingress" | "Gateway";
  /** The public name. Required for `Ingress` and `Gateway`. */
  host?: Input<string>;
  /** A TLS Secret in the stack's namespace, for `LoadBalancer` and `Ingress`. */
  tlsSecret?: Input<string>;
  /** The ingress class or load balancer class. */
  className?: Input<string>;
  /** The Gateway to attach a route to. */
  gateway?: GatewaySettings;
  /** The addresses that a `LoadBalancer` admits. */
  sourceRanges?: Input<Array<string>>;
  /** For the Service, Ingress or HTTPRoute. */
  annotations?: Input<Record<string, Input<string>>>;
}

export interface GraphSettings extends RoleSettings {
  /** A Hugging Face id, `s3://BUCKET/PREFIX`, `oci://IMAGE`, or a path under one of `mounts`. */
  model?: Input<string>;
  /** The model's commit on the Hub. Default: the pinned one, or else the main branch. For weights of your own, any word: a new one releases the files as they are then. */
  revision?: Input<string>;
  /** The name that clients ask for. Default: `model`. */
  servedName?: Input<string>;
  /** The path of the model's `config.json`, relative to the file that names it. */
  modelConfig?: string;
  /** Whether the model writes text, gives vectors or ranks documents. Default: as its config says, or else `generate`. */
  task?: "generate" | "embed" | "rerank";
  /** What serves the model. Default: `"vllm"`. */
  engine?: "vllm" | "vllm-serve" | "vllm-swap" | "sglang" | "qaic" | "mocker" | "custom";
  /** Replicas per role: `1P1D`, `1E2P2D`, or `2A` for aggregated workers. `0A` or `0P0D` parks the graph. Default: `"1A"`. */
  topology?: string;
  /** Follow the load and the clock. `topology` is then the smallest size while awake. */
  scale?: ScaleSettings;
  /** Graphs with one served name share its requests at the `endpoint` in this proportion. 0 takes none. Default: 100. */
  weight?: number;
  /** More names for `servedName`, which clients may ask the `endpoint` for. */
  aliases?: Array<string>;
  /** Dynamo's version, in quotes. Default: read from the image's tag, or the one that Tandem adds. */
  dynamo?: string;
  /** How the frontend picks a worker. Default: `"round-robin"`. */
  router?: "round-robin" | "random" | "kv" | "power-of-two" | "least-loaded" | "device-aware-weighted";
  /** Move the KV cache through host memory, or card to card by RDMA. Default: `"host"`. */
  kvTransfer?: "host" | "direct";
  /** How often an interrupted answer may move to another worker. Default: `3`. */
  migrationLimit?: number;
  /** Accept images. Default: true with an encode role. */
  multimodal?: boolean;
  /** The engine's parser for tool calls, such as `hermes`, or `none`. Default: that of the model's family. */
  toolCallParser?: Input<string>;
  /** The engine's parser for reasoning, such as `qwen3`, or `none`. Default: that of the model's family. */
  reasoningParser?: Input<string>;
  /** LoRA adapters by served name: a path under `mounts`, or with Dynamo an `s3://` address. */
  lora?: Input<Record<string, Input<string>>>;
  /** The highest rank among the adapters. Default: the engine's. */
  loraRank?: number;
  /** For `vllm-swap`: the other models, by served name. */
  swapModels?: Record<string, string>;
  /** Read-only folders for the workers, by their path in the pod. */
  mounts?: Record<string, MountSettings>;
  /** Engine settings for the encode role alone. */
  encode?: RoleSettings;
  /** Engine settings for the prefill role alone. */
  prefill?: RoleSettings;
  /** Engine settings for the decode role alone. */
  decode?: RoleSettings;
  /** Engine settings for aggregated workers alone. */
  worker?: RoleSettings;
  /** For `custom`: your own programs. One named `frontend` gets the requests, on port 8000. */
  components?: Record<string, ComponentSettings>;
  /** What a release must answer before it gets traffic. */
  gate?: GateSettings;
  /** Dynamo's frontend. It runs the graph's image unless it is given another. */
  frontend?: FrontendSettings;
  /** The nginx that checks keys and outlives releases. */
  proxy?: ProxySettings;
  /** Names of the API keys to generate. Default: `["default"]`. */
  apiKeys?: Array<string>;
  /** Reach the graph from outside the cluster. Default: not at all. */
  expose?: ExposeSettings;
  /** How long a worker may take to start. Default: `2h`, or `10m` for `mocker`. */
  startupTimeout?: string;
  /** How long a worker may hold requests and make no progress before it is restarted, or `never`. Default: `2m`; on Gaudi `15m`, or `30m` without `warmup`. */
  stallTimeout?: string;
  /** How long a stopping pod may take to finish its answers. Default: `"5m"`. */
  drainTimeout?: string;
}

export interface TeamSettings {
  /** The served names, aliases and LoRA adapters that it may ask for. Default: all. */
  models?: Array<string>;
  /** Requests in any 60 seconds. Default: no limit. */
  requestsPerMinute?: number;
  /** Requests that are open at once. Default: no limit. */
  concurrentRequests?: number;
  /** Prompt and answer tokens from one midnight in UTC to the next. Default: no limit. */
  tokensPerDay?: number;
  /** Under overload, higher goes first. Teams of one priority share evenly. Default: 0. */
  priority?: number;
  /** Names of the API keys to generate. Default: `["default"]`. */
  apiKeys?: Array<string>;
  /** API keys that you bring, by name. Each is a secret of at least 16 characters. */
  secretKeys?: Record<string, Input<string | SecretKeySettings>>;
}

export interface EndpointSettings {
  /** How many pods. Each has an equal share of the limits on requests. Default: `1`. */
  replicas?: number;
  /** Reach the endpoint from outside the cluster. Default: not at all. */
  expose?: ExposeSettings;
  /** Who may ask, by name. With none there is one, `default`. */
  teams?: Record<string, TeamSettings>;
  /** How long a request waits for a sleeping graph, before it gets 503. Default: `"10m"`. */
  wakeTimeout?: string;
  /** How long a request waits for a full graph, before it gets 429. Default: `"30s"`. */
  queueTimeout?: string;
  /** The origins whose pages may call the endpoint from a browser. */
  corsOrigins?: Array<string>;
  /** More labels for these pods. A role's add to the graph's, and all add to the stack's. */
  podLabels?: Input<Record<string, Input<string>>>;
  /** More annotations for these pods, which add up as labels do. */
  podAnnotations?: Input<Record<string, Input<string>>>;
  /** The last resort: merged into the pod's spec. Lists of named items merge by name; the main container is `main`. */
  pod?: Input<Record<string, unknown>>;
}

export interface AutoscalerSettings {
  /** This stack installs KEDA, which then stays. Default: only on a cluster that Tandem creates, once a graph has `scale`. */
  install?: boolean;
  /** KEDA's namespace, which network policy admits to the load's metrics. Default: `"keda"`. */
  namespace?: string;
}

export interface SupportSettings {
  /** Labels of their nodes. Default: any node. */
  selector?: Input<Record<string, Input<string>>>;
  /** Taints to tolerate. Default: those that the pools name. */
  taints?: Array<string>;
}

export interface JobsSettings {
  /** More labels for these pods. A role's add to the graph's, and all add to the stack's. */
  podLabels?: Input<Record<string, Input<string>>>;
  /** More annotations for these pods, which add up as labels do. */
  podAnnotations?: Input<Record<string, Input<string>>>;
  /** The last resort: merged into the pod's spec. Lists of named items merge by name; the main container is `main`. */
  pod?: Input<Record<string, unknown>>;
}

export interface ExistingEtcdSettings {
  /** Its members' addresses. Required. */
  endpoints?: Input<Array<Input<string>>>;
  /** The user to log in as. */
  user?: Input<string>;
  /** That user's password. An Output here is the secret itself. */
  password?: Input<string | SecretKeySettings>;
  /** For mutual TLS: its authority's certificate, as PEM. An Output here is the secret itself. */
  ca?: Input<string | SecretKeySettings>;
  /** For mutual TLS: a client's certificate, as PEM. An Output here is the secret itself. */
  certificate?: Input<string | SecretKeySettings>;
  /** For mutual TLS: that client's key, as PEM. An Output here is the secret itself. */
  key?: Input<string | SecretKeySettings>;
}

export interface EtcdSettings {
  /** 1 or 3. Three members need a volume each. Default: `1`. */
  members?: number;
  /** Give a lone member a volume, so that it returns with its data and no worker restarts. */
  volume?: boolean;
  /** Each member's volume. Default: `"2Gi"`. */
  size?: string;
  /** Default: the cluster's default class. */
  storageClass?: Input<string>;
  /** Use an etcd that exists, and run none. */
  existing?: ExistingEtcdSettings;
  /** More labels for these pods. A role's add to the graph's, and all add to the stack's. */
  podLabels?: Input<Record<string, Input<string>>>;
  /** More annotations for these pods, which add up as labels do. */
  podAnnotations?: Input<Record<string, Input<string>>>;
  /** The last resort: merged into the pod's spec. Lists of named items merge by name; the main container is `main`. */
  pod?: Input<Record<string, unknown>>;
}

export interface ExistingNatsSettings {
  /** Its address. Required. */
  url?: Input<string>;
  /** The user to log in as. */
  user?: Input<string>;
  /** That user's password. An Output here is the secret itself. */
  password?: Input<string | SecretKeySettings>;
}

export interface NatsSettings {
  /** 1 or 3. Default: `1`. */
  servers?: number;
  /** Use a NATS that exists, with JetStream on, and run none. */
  existing?: ExistingNatsSettings;
  /** More labels for these pods. A role's add to the graph's, and all add to the stack's. */
  podLabels?: Input<Record<string, Input<string>>>;
  /** More annotations for these pods, which add up as labels do. */
  podAnnotations?: Input<Record<string, Input<string>>>;
  /** The last resort: merged into the pod's spec. Lists of named items merge by name; the main container is `main`. */
  pod?: Input<Record<string, unknown>>;
}

export interface RegistrySettings {
  /** Replaces the registry of every image that Tandem chooses. Images that you name stay as typed. */
  mirror?: Input<string>;
  /** Where pods get the wheels that add Dynamo to a vLLM image: a package index, or a folder under each graph's `mounts`. Default: PyPI. */
  pythonIndex?: Input<string>;
  /** The entry of `tandem:secrets` that holds a Docker `config.json`. An Output here is the secret itself. */
  credentials?: Input<string>;
  /** Pull secrets that exist, in the stack's namespace and in those of any plugins or KEDA that it installs. */
  pullSecrets?: Input<Array<Input<string>>>;
}

export interface HuggingFaceSettings {
  /** The token for workers and frontends. An Output here is the secret itself. */
  token?: Input<string | SecretKeySettings>;
  /** A Hub to use instead of huggingface.co. */
  mirror?: Input<string>;
}

export interface S3Settings {
  /** The store's address, as in `https://minio.example.com`. Default: AWS. */
  endpoint?: Input<string>;
  /** The buckets' region. Default: `us-east-1`, which most other stores take. */
  region?: Input<string>;
  /** The secret that holds the key's id. An Output here is the secret itself. */
  accessKeyId?: Input<string | SecretKeySettings>;
  /** The secret that holds the key itself. An Output here is the secret itself. */
  secretAccessKey?: Input<string | SecretKeySettings>;
  /** Instead of keys: the ARN of a role that the download assumes with its pod's service account. */
  role?: Input<string>;
  /** The store's private authority, as PEM, relative to the file that names it. */
  caFile?: string;
}

export interface CacheSettings {
  /** A PersistentVolumeClaim that every worker can mount. */
  claim?: Input<string>;
  /** Create the claim with this size, as ReadWriteMany. Without it, the claim must exist. */
  size?: string;
  /** Default: the cluster's default class. */
  storageClass?: Input<string>;
  /** A folder on each node. It keeps Gaudi's compiled recipes too. */
  hostPath?: Input<string>;
  /** Keep what the engine compiles there too. Default: true for vLLM and SGLang. */
  compiled?: boolean;
}

export interface HttpProxySettings {
  /** The proxy. */
  url?: Input<string>;
  /** Instead of `url`, where the address holds a password. An Output here is the secret itself. */
  urlSecret?: Input<string | SecretKeySettings>;
  /** More hosts to reach directly. Cluster addresses always are. */
  noProxy?: Input<Array<Input<string>>>;
  /** A PEM bundle that replaces the pods' trusted authorities, relative to the file that names it. */
  caFile?: string;
}

export interface MonitoringSettings {
  /** Prometheus' namespace, which network policy then admits to the metrics ports. Required. */
  namespace?: Input<string>;
  /** Create a PodMonitor and a PrometheusRule, for the Prometheus Operator. Default: `false`. */
  operator?: boolean;
  /** Labels by which the operator selects them. */
  labels?: Input<Record<string, Input<string>>>;
}

export interface StackInputs {
  /** Where everything runs. Default: `tandem-` and the stack's name. */
  namespace?: Input<string>;
  /** The namespace is somebody else's: use it, and leave it on destroy. Default: `false`. */
  existingNamespace?: boolean;
  /** Guard what is durable against deletion, and refuse downtime. Never inherited. Default: `false`. */
  protect?: boolean;
  /** `tandem reap` destroys the stack this long after its last `up`. Never inherited. */
  ttl?: string;
  /** Release only what that stack has verified, or what this one has run before. */
  provenBy?: string;
  /** Deploy this stack with no cards: every engine is the mocker, and nothing collides with the real one. */
  rehearse?: boolean;
  /** Refuse a stack that would cost more. */
  budget?: BudgetSettings;
  /** Ids of rules to waive. */
  allow?: Array<string>;
  /** A cluster that exists, or one to create. */
  cluster?: ClusterSettings;
  /** Make pods that OpenShift's `restricted-v2` admits: it picks their user, and they add no capability. Default: `false`. */
  openShift?: boolean;
  /** Groups of nodes with the same cards, by name. */
  pools?: Record<string, PoolSettings | Part<"NodePool">>;
  /** What to serve, by name. At most 250. */
  graphs?: Record<string, GraphSettings>;
  /** One address for every model of the stack, with teams, limits and usage. Write `{}` for the defaults. */
  endpoint?: EndpointSettings;
  /** KEDA, for graphs with `scale`. A cluster has one. */
  autoscaler?: AutoscalerSettings;
  /** Where etcd, NATS, frontends, proxies and release Jobs run. */
  support?: SupportSettings;
  /** Labels for every pod of the stack. */
  podLabels?: Input<Record<string, Input<string>>>;
  /** Annotations for every pod of the stack. */
  podAnnotations?: Input<Record<string, Input<string>>>;
  /** The pods of releases, rounds and the endpoint's check. */
  jobs?: JobsSettings;
  /** How Dynamo's parts find each other. Default: `"etcd"`. */
  discovery?: "etcd" | "kubernetes";
  /** Set false where Dynamo's operator or an administrator installs the CRD. Default: `true`. */
  installDiscoveryCrd?: boolean;
  /** Dynamo's directory of workers. */
  etcd?: EtcdSettings | Part<"Etcd">;
  /** Dynamo's event bus. */
  nats?: NatsSettings | Part<"Nats">;
  /** Where images and wheels come from. */
  registry?: RegistrySettings;
  /** Where models come from. */
  huggingFace?: HuggingFaceSettings;
  /** The store of `s3://` models. Default: AWS, with the pod's own identity. */
  s3?: S3Settings;
  /** Refuse whatever would reach outside the stack's mirrors, and tell the pods' libraries not to try. */
  offline?: boolean;
  /** Download each model once, to here. Default: every pod downloads its own. */
  cache?: CacheSettings;
  /** A corporate proxy for downloads. */
  httpProxy?: HttpProxySettings;
  /** Let Prometheus in, and install the dashboard and alerts. */
  monitoring?: MonitoringSettings;
}

export interface EndpointOutputs {
  /** Inside the cluster. OpenAI's routes are under `/v1`. */
  url: string;
  /** From outside, where `expose` has a host. */
  publicUrl?: string;
  /** The name of its Service. */
  service: string;
  /** The namespace of its Service. */
  namespace: string;
}

export interface ProofOutputs {
  /** The model's commit. For weights of your own, a digest of the list of their files. */
  commit?: string;
  /** By role, the images that passed the gate. */
  digests: Record<string, Array<string>>;
  /** Its images, cards and engine settings. */
  settings: Record<string, string>;
  /** What the gate asked and measured. */
  gate: Record<string, number>;
}

export interface GraphOutputs {
  /** Inside the cluster. OpenAI's routes are under `/v1`. */
  url?: string;
  /** From outside, where `expose` has a host. */
  publicUrl?: string;
  /** The name of its Service. */
  service?: string;
  /** The namespace of its Service. */
  namespace: string;
  /** The name that clients ask for. */
  model?: string;
  /** The release that is live. */
  generation: string;
  /** Whether this generation has answered the gate's requests. */
  verified: boolean;
  /** What a verified generation ran, for `provenBy`. */
  proof?: ProofOutputs;
  /** A shell command that asks it a question. */
  command?: string;
}

export interface CredentialsSettings {
  /** A profile of the AWS CLI. Default: the environment's credentials. */
  profile?: string;
  /** Refuse to work in any other account. Default: any. */
  allowedAccountIds?: Array<string>;
}

/** Everything that a stack file describes, on a cluster that exists. */
export interface ServingStackInputs {
  /** The keys of a stack file. The provider decides the cluster. */
  settings?: StackInputs;
  /** The values of the secrets that the settings name. */
  secrets?: Input<Record<string, Input<string>>>;
  /** The kubeconfig context to name in a graph's `command`. */
  context?: Input<string | undefined>;
  /** Ask the cluster, to repair drift and to refuse what is somebody else's. Default: `true`. */
  inspectCluster?: boolean;
}

/** One model's workers, frontend and proxy. A release moves traffic only to what has answered. */
export interface ServingGraphInputs {
  /** A Hugging Face id, `s3://BUCKET/PREFIX`, `oci://IMAGE`, or a path under one of `mounts`. */
  model?: Input<string>;
  /** The model's commit on the Hub. Default: the pinned one, or else the main branch. For weights of your own, any word: a new one releases the files as they are then. */
  revision?: Input<string>;
  /** The name that clients ask for. Default: `model`. */
  servedName?: Input<string>;
  /** The path of the model's `config.json`, relative to the file that names it. */
  modelConfig?: string;
  /** Whether the model writes text, gives vectors or ranks documents. Default: as its config says, or else `generate`. */
  task?: "generate" | "embed" | "rerank";
  /** What serves the model. Default: `"vllm"`. */
  engine?: "vllm" | "vllm-serve" | "vllm-swap" | "sglang" | "qaic" | "mocker" | "custom";
  /** Replicas per role: `1P1D`, `1E2P2D`, or `2A` for aggregated workers. `0A` or `0P0D` parks the graph. Default: `"1A"`. */
  topology?: string;
  /** Follow the load and the clock. `topology` is then the smallest size while awake. */
  scale?: ScaleSettings;
  /** Graphs with one served name share its requests at the `endpoint` in this proportion. 0 takes none. Default: 100. */
  weight?: number;
  /** More names for `servedName`, which clients may ask the `endpoint` for. */
  aliases?: Array<string>;
  /** Dynamo's version, in quotes. Default: read from the image's tag, or the one that Tandem adds. */
  dynamo?: string;
  /** How the frontend picks a worker. Default: `"round-robin"`. */
  router?: "round-robin" | "random" | "kv" | "power-of-two" | "least-loaded" | "device-aware-weighted";
  /** Move the KV cache through host memory, or card to card by RDMA. Default: `"host"`. */
  kvTransfer?: "host" | "direct";
  /** How often an interrupted answer may move to another worker. Default: `3`. */
  migrationLimit?: number;
  /** Accept images. Default: true with an encode role. */
  multimodal?: boolean;
  /** The engine's parser for tool calls, such as `hermes`, or `none`. Default: that of the model's family. */
  toolCallParser?: Input<string>;
  /** The engine's parser for reasoning, such as `qwen3`, or `none`. Default: that of the model's family. */
  reasoningParser?: Input<string>;
  /** LoRA adapters by served name: a path under `mounts`, or with Dynamo an `s3://` address. */
  lora?: Input<Record<string, Input<string>>>;
  /** The highest rank among the adapters. Default: the engine's. */
  loraRank?: number;
  /** For `vllm-swap`: the other models, by served name. */
  swapModels?: Record<string, string>;
  /** Read-only folders for the workers, by their path in the pod. */
  mounts?: Record<string, MountSettings>;
  /** The image. Default: the maker's own, to which `vllm` adds Dynamo as the pod starts. `sglang` and `custom` have none. */
  image?: Input<string>;
  /** More arguments, one to an item. A role's follow the graph's. */
  args?: Input<Array<Input<string>>>;
  /** More environment variables. */
  env?: Input<Record<string, Input<string>>>;
  /** Environment variables whose values are secrets. */
  secretEnv?: Record<string, Input<string | SecretKeySettings>>;
  /** Processor cores to reserve for each pod. A worker with cards gets 2 for each card. */
  cpu?: string;
  /** Host memory to reserve for each pod. A worker's is sized from its model. */
  memory?: string;
  /** The host memory at which a pod is ended. Default: `16Gi` for a frontend or the mocker, and otherwise none. */
  memoryLimit?: string;
  /** Labels for every pod of the stack. */
  podLabels?: Input<Record<string, Input<string>>>;
  /** Annotations for every pod of the stack. */
  podAnnotations?: Input<Record<string, Input<string>>>;
  /** The last resort: merged into the pod's spec. Lists of named items merge by name; the main container is `main`. */
  pod?: Input<Record<string, unknown>>;
  /** The pool to run on. Needless when there is one. */
  pool?: string;
  /** The size of `/dev/shm`, or `false` for the runtime's own. Default: `8Gi`. */
  sharedMemory?: string | boolean;
  /** 2 MiB huge pages for each pod. The nodes must have reserved them. */
  hugePages?: string;
  /** Cards that split each layer of the model. Default: 1. */
  tensorParallel?: number;
  /** Stages that each hold a run of the layers, on `tensorParallel` cards each. Default: 1. */
  pipelineParallel?: number;
  /** Ranks of one worker that take requests of their own and share the experts. Default: 1. */
  dataParallel?: number;
  /** Give each card some experts whole, instead of a slice of every one. Default: false. */
  expertParallel?: boolean;
  /** Nodes that one worker's cards are spread over. Default: 1. */
  nodesPerWorker?: number;
  /** The longest prompt plus answer, in tokens. Default: the model's own. */
  maxModelLen?: number;
  /** Requests that one worker runs at once. Default: the engine's; on Gaudi, no more than warm-up has memory for. */
  maxNumSeqs?: number;
  /** The share of a card's memory that the engine takes. Default: the engine's. */
  memoryUtilization?: number;
  /** The type of weights and activations. */
  dtype?: "auto" | "bfloat16" | "float16" | "float32";
  /** vLLM's quantization method. `fp8` works on both families; on Gaudi it needs `calibrationFile`. */
  quantization?: Input<string>;
  /** Gaudi's FP8 calibration (`QUANT_CONFIG`), under one of `mounts`. */
  calibrationFile?: Input<string>;
  /** The type of the KV cache, such as `fp8`. */
  kvCacheDtype?: Input<string>;
  /** Reuse the KV cache of shared prefixes. Default: on, but for recurrent models on vllm-gaudi before 0.30. */
  prefixCaching?: boolean;
  /** Tokens in a KV block. Default: 128, or 64 on XPU. */
  blockSize?: number;
  /** On Gaudi, compile before serving and keep the recipes. Default: true. */
  warmup?: boolean;
  /** Host memory for KV blocks that no longer fit the card. */
  kvOffloadGiB?: number;
  /** Speculative decoding from the prompt's own n-grams. */
  ngramSpeculation?: NgramSpeculationSettings;
  /** Engine settings for the encode role alone. */
  encode?: RoleSettings;
  /** Engine settings for the prefill role alone. */
  prefill?: RoleSettings;
  /** Engine settings for the decode role alone. */
  decode?: RoleSettings;
  /** Engine settings for aggregated workers alone. */
  worker?: RoleSettings;
  /** For `custom`: your own programs. One named `frontend` gets the requests, on port 8000. */
  components?: Record<string, ComponentSettings>;
  /** What a release must answer before it gets traffic. */
  gate?: GateSettings;
  /** Dynamo's frontend. It runs the graph's image unless it is given another. */
  frontend?: FrontendSettings;
  /** The nginx that checks keys and outlives releases. */
  proxy?: ProxySettings;
  /** Names of the API keys to generate. Default: `["default"]`. */
  apiKeys?: Array<string>;
  /** Reach the graph from outside the cluster. Default: not at all. */
  expose?: ExposeSettings;
  /** How long a worker may take to start. Default: `2h`, or `10m` for `mocker`. */
  startupTimeout?: string;
  /** How long a worker may hold requests and make no progress before it is restarted, or `never`. Default: `2m`; on Gaudi `15m`, or `30m` without `warmup`. */
  stallTimeout?: string;
  /** How long a stopping pod may take to finish its answers. Default: `"5m"`. */
  drainTimeout?: string;
  /** Groups of nodes with the same cards, by name. */
  pools?: Record<string, PoolSettings | Part<"NodePool">>;
  /** How Dynamo's parts find each other. Default: `"etcd"`. */
  discovery?: "etcd" | "kubernetes";
  /** Set false where Dynamo's operator or an administrator installs the CRD. Default: `true`. */
  installDiscoveryCrd?: boolean;
  /** Dynamo's directory of workers. */
  etcd?: EtcdSettings | Part<"Etcd">;
  /** Dynamo's event bus. */
  nats?: NatsSettings | Part<"Nats">;
  /** Where models come from. */
  huggingFace?: HuggingFaceSettings;
  /** The store of `s3://` models. Default: AWS, with the pod's own identity. */
  s3?: S3Settings;
  /** The pods of releases, rounds and the endpoint's check. */
  jobs?: JobsSettings;
  /** Release only what that stack has verified, or what this one has run before. */
  provenBy?: string;
  /** Download each model once, to here. Default: every pod downloads its own. */
  cache?: CacheSettings;
  /** A corporate proxy for downloads. */
  httpProxy?: HttpProxySettings;
  /** KEDA, for graphs with `scale`. A cluster has one. */
  autoscaler?: AutoscalerSettings;
  /** A namespace that exists, and that destroy leaves. Default: a new one, named after the stack and the component. */
  namespace?: Input<string>;
  /** Where etcd, NATS, frontends, proxies and release Jobs run. */
  support?: SupportSettings;
  /** Let Prometheus in, and install the dashboard and alerts. */
  monitoring?: MonitoringSettings;
  /** Guard what is durable against deletion, and refuse downtime. Never inherited. Default: `false`. */
  protect?: boolean;
  /** Ids of rules to waive. */
  allow?: Array<string>;
  /** Where images and wheels come from. */
  registry?: RegistrySettings;
  /** Make pods that OpenShift's `restricted-v2` admits: it picks their user, and they add no capability. Default: `false`. */
  openShift?: boolean;
  /** Refuse whatever would reach outside the stack's mirrors, and tell the pods' libraries not to try. */
  offline?: boolean;
  /** The values of the secrets that the settings name. */
  secrets?: Input<Record<string, Input<string>>>;
  /** Ask the cluster, to repair drift and to refuse what is somebody else's. Default: `true`. */
  inspectCluster?: boolean;
  /** The kubeconfig context to name in a graph's `command`. */
  context?: Input<string | undefined>;
}

/** A group of nodes with the same cards, and their plugins. Give it to graphs under `pools`. */
export interface NodePoolInputs {
  /** The card. `instanceType` implies it. */
  accelerator?: "gaudi1" | "gaudi2" | "gaudi3" | "b50" | "b60" | "b65" | "b70" | "b570" | "b580" | "max1100" | "max1550" | "flex170" | "cloud-ai-100" | "cpu";
  /** Names of nodes to label, or a count with `selector` or `instanceType`. 0 parks the pool. Default: 1. */
  nodes?: number | Array<string>;
  /** Labels that the pool's nodes already have. */
  selector?: Input<Record<string, Input<string>>>;
  /** Cards in each node. Default: 8, or 1 for XPU cards. */
  cardsPerNode?: number;
  /** Usable memory of one card. Default: the catalog's. */
  memoryGiB?: number;
  /** Host memory that each node has for pods. Default: that of `instanceType`, or else unknown. */
  nodeMemoryGiB?: number;
  /** How pods get cards. Default: `"device-plugin"`. */
  allocation?: "device-plugin" | "dra";
  /** Set false where the cluster already runs the plugins or the DRA driver. Default: `true`. */
  installPlugins?: boolean;
  /** Other images for the plugins, by plugin name. */
  pluginImages?: Input<Record<string, Input<string>>>;
  /** Taints that the nodes have, to tolerate. Tandem never taints a node that exists. */
  taints?: Array<string>;
  /** The workers' RuntimeClass, where Habana's runtime is not the default. */
  runtimeClass?: Input<string>;
  /** The host's group ids that own the cards' device files. */
  groups?: Array<number>;
  /** XPU workers see GPUs that are not theirs, such as an integrated one. Default: true, unless a worker takes all of `cardsPerNode`, or the plugin is not Tandem's GPU plugin. */
  otherGpus?: boolean;
  /** The Gaudi cards' external network ports are up. Default: false. */
  scaleOutPorts?: boolean;
  /** The Gaudi software on the nodes, in quotes. Images are checked against it. */
  gaudiSoftware?: string;
  /** The nodes have RDMA adapters, for `kvTransfer: direct`. Write `{}` for the defaults. */
  rdma?: RdmaSettings;
  /** What one node costs you, for hardware that has no list price. */
  hourlyUsdPerNode?: number;
  /** The EC2 type of a node group to create. */
  instanceType?: string;
  /** How the nodes are bought. Default: `on-demand`. */
  capacity?: "on-demand" | "spot";
  /** A capacity reservation. It needs `zone`. */
  reservation?: Input<string>;
  /** A placement group of yours, such as the reservation's. Default: with `rdma` and no `reservation`, a new one. */
  placementGroup?: Input<string>;
  /** The nodes' zone. Default: for cards, the first that offers the type. */
  zone?: string;
  /** Your own image, with the cards' driver in it. */
  ami?: Input<string>;
  /** The EKS image that the nodes run, or that `ami` is built on. Default: `al2023`, or `ubuntu` for DL1. */
  os?: "al2023" | "ubuntu";
  /** Each node's root volume. Default: `500Gi` with cards, `50Gi` without. */
  diskSize?: string;
  /** Your own servers, which join through EKS Hybrid Nodes. `nodes` is 0 until you say that they have. Default: `false`. */
  hybrid?: boolean;
  /** The vCPUs of a hybrid server, by which AWS bills it. */
  vcpusPerNode?: number;
  /** The EKS cluster, for `instanceType` or `hybrid`. */
  cluster?: NodeSource;
  /** Guard what is durable against deletion, and refuse downtime. Never inherited. Default: `false`. */
  protect?: boolean;
  /** Ids of rules to waive. */
  allow?: Array<string>;
  /** Where images and wheels come from. */
  registry?: RegistrySettings;
  /** Make pods that OpenShift's `restricted-v2` admits: it picks their user, and they add no capability. Default: `false`. */
  openShift?: boolean;
  /** Refuse whatever would reach outside the stack's mirrors, and tell the pods' libraries not to try. */
  offline?: boolean;
  /** Labels for every pod of the stack. */
  podLabels?: Input<Record<string, Input<string>>>;
  /** Annotations for every pod of the stack. */
  podAnnotations?: Input<Record<string, Input<string>>>;
  /** The values of the secrets that the settings name. */
  secrets?: Input<Record<string, Input<string>>>;
  /** Ask the cluster, to repair drift and to refuse what is somebody else's. Default: `true`. */
  inspectCluster?: boolean;
}

/** The plugins that offer a kind of card to pods, on nodes that have their labels already. */
export interface DevicePluginInputs {
  /** The card. `instanceType` implies it. */
  accelerator?: "gaudi1" | "gaudi2" | "gaudi3" | "b50" | "b60" | "b65" | "b70" | "b570" | "b580" | "max1100" | "max1550" | "flex170" | "cloud-ai-100" | "cpu";
  /** Labels that the pool's nodes already have. */
  selector?: Input<Record<string, Input<string>>>;
  /** Taints that the nodes have, to tolerate. Tandem never taints a node that exists. */
  taints?: Array<string>;
  /** How pods get cards. Default: `"device-plugin"`. */
  allocation?: "device-plugin" | "dra";
  /** The nodes have RDMA adapters, for `kvTransfer: direct`. Write `{}` for the defaults. */
  rdma?: RdmaSettings;
  /** Other images for the plugins, by plugin name. */
  pluginImages?: Input<Record<string, Input<string>>>;
  /** Guard what is durable against deletion, and refuse downtime. Never inherited. Default: `false`. */
  protect?: boolean;
  /** Ids of rules to waive. */
  allow?: Array<string>;
  /** Where images and wheels come from. */
  registry?: RegistrySettings;
  /** Make pods that OpenShift's `restricted-v2` admits: it picks their user, and they add no capability. Default: `false`. */
  openShift?: boolean;
  /** Refuse whatever would reach outside the stack's mirrors, and tell the pods' libraries not to try. */
  offline?: boolean;
  /** Labels for every pod of the stack. */
  podLabels?: Input<Record<string, Input<string>>>;
  /** Annotations for every pod of the stack. */
  podAnnotations?: Input<Record<string, Input<string>>>;
  /** The values of the secrets that the settings name. */
  secrets?: Input<Record<string, Input<string>>>;
  /** Ask the cluster, to repair drift and to refuse what is somebody else's. Default: `true`. */
  inspectCluster?: boolean;
}

/** Dynamo's directory of workers, open only to holders of its client certificate. Give it to graphs as `etcd`. */
export interface EtcdInputs {
  /** 1 or 3. Three members need a volume each. Default: `1`. */
  members?: number;
  /** Give a lone member a volume, so that it returns with its data and no worker restarts. */
  volume?: boolean;
  /** Each member's volume. Default: `"2Gi"`. */
  size?: string;
  /** Default: the cluster's default class. */
  storageClass?: Input<string>;
  /** Labels for every pod of the stack. */
  podLabels?: Input<Record<string, Input<string>>>;
  /** Annotations for every pod of the stack. */
  podAnnotations?: Input<Record<string, Input<string>>>;
  /** The last resort: merged into the pod's spec. Lists of named items merge by name; the main container is `main`. */
  pod?: Input<Record<string, unknown>>;
  /** A namespace that exists, and that destroy leaves. Default: a new one, named after the stack and the component. */
  namespace?: Input<string>;
  /** Where etcd, NATS, frontends, proxies and release Jobs run. */
  support?: SupportSettings;
  /** Let Prometheus in, and install the dashboard and alerts. */
  monitoring?: MonitoringSettings;
  /** Guard what is durable against deletion, and refuse downtime. Never inherited. Default: `false`. */
  protect?: boolean;
  /** Ids of rules to waive. */
  allow?: Array<string>;
  /** Where images and wheels come from. */
  registry?: RegistrySettings;
  /** Make pods that OpenShift's `restricted-v2` admits: it picks their user, and they add no capability. Default: `false`. */
  openShift?: boolean;
  /** Refuse whatever would reach outside the stack's mirrors, and tell the pods' libraries not to try. */
  offline?: boolean;
  /** The values of the secrets that the settings name. */
  secrets?: Input<Record<string, Input<string>>>;
  /** Ask the cluster, to repair drift and to refuse what is somebody else's. Default: `true`. */
  inspectCluster?: boolean;
}

/** Dynamo's event bus, with JetStream, behind a generated password. Give it to graphs as `nats`. */
export interface NatsInputs {
  /** 1 or 3. Default: `1`. */
  servers?: number;
  /** Labels for every pod of the stack. */
  podLabels?: Input<Record<string, Input<string>>>;
  /** Annotations for every pod of the stack. */
  podAnnotations?: Input<Record<string, Input<string>>>;
  /** The last resort: merged into the pod's spec. Lists of named items merge by name; the main container is `main`. */
  pod?: Input<Record<string, unknown>>;
  /** A namespace that exists, and that destroy leaves. Default: a new one, named after the stack and the component. */
  namespace?: Input<string>;
  /** Where etcd, NATS, frontends, proxies and release Jobs run. */
  support?: SupportSettings;
  /** Let Prometheus in, and install the dashboard and alerts. */
  monitoring?: MonitoringSettings;
  /** Guard what is durable against deletion, and refuse downtime. Never inherited. Default: `false`. */
  protect?: boolean;
  /** Ids of rules to waive. */
  allow?: Array<string>;
  /** Where images and wheels come from. */
  registry?: RegistrySettings;
  /** Make pods that OpenShift's `restricted-v2` admits: it picks their user, and they add no capability. Default: `false`. */
  openShift?: boolean;
  /** Refuse whatever would reach outside the stack's mirrors, and tell the pods' libraries not to try. */
  offline?: boolean;
  /** The values of the secrets that the settings name. */
  secrets?: Input<Record<string, Input<string>>>;
  /** Ask the cluster, to repair drift and to refuse what is somebody else's. Default: `true`. */
  inspectCluster?: boolean;
}

/** An EKS cluster with its network, add-ons and support nodes. Give it to a NodePool as `cluster`. */
export interface ClusterInputs extends EksSettings {
  /** Guard what is durable against deletion, and refuse downtime. Never inherited. Default: `false`. */
  protect?: boolean;
  /** Ids of rules to waive. */
  allow?: Array<string>;
  /** Default: the stack's `aws:profile` and `aws:allowedAccountIds`. */
  credentials?: CredentialsSettings;
}
