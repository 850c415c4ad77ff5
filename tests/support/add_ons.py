"""Files in the shape of those that clusters keep in ConfigMaps. kubeadm ends kube-proxy's without a line break."""

KUBE_PROXY = """\
apiVersion: kubeproxy.config.k8s.io/v1alpha1
bindAddress: 0.0.0.0
bindAddressHardFail: false
clientConnection:
  acceptContentTypes: ""
  burst: 0
  kubeconfig: /var/lib/kube-proxy/kubeconfig.conf
clusterCIDR: 10.244.0.0/16
conntrack:
  maxPerCore: null
  tcpCloseWaitTimeout: null
iptables:
  masqueradeAll: false
  minSyncPeriod: 0s
  syncPeriod: 0s
ipvs:
  excludeCIDRs: null
  minSyncPeriod: 0s
  scheduler: ""
  strictARP: false
  syncPeriod: 0s
kind: KubeProxyConfiguration
logging:
  options:
    json:
      infoBufferSize: "0"
  verbosity: 0
mode: ""
nodePortAddresses: null
winkernel:
  sourceVip: \"\""""
AWS_ROLES = """\
- groups:
  - system:bootstrappers
  - system:nodes
  rolearn: arn:aws:iam::111122223333:role/nodes
  username: system:node:{{EC2PrivateDNSName}}
"""
COREFILE = """\
.:53 {
    errors
    health {
       lameduck 5s
    }
    ready
    kubernetes cluster.example in-addr.arpa ip6.arpa {
       pods insecure
       fallthrough in-addr.arpa ip6.arpa
       ttl 30
    }
    prometheus :9153
    forward . /etc/resolv.conf {
       max_concurrent 1000
    }
    cache 30 {
       disable success cluster.example
       disable denial cluster.example
    }
    loop
    reload
    loadbalance
}
"""
DAEMON_JSON = """\
{
\t"storage": "overlay",
\t"log": {
\t\t"level": "info",
\t\t"size": "10m"
\t},
\t"mirrors": ["a.example", "b.example"]
}
"""
