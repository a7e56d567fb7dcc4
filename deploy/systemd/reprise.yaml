# /etc/reprise/reprise.yaml. Only node-id differs between the hosts.
node-id: n1
peers: n1=host1.example.com:7520,n2=host2.example.com:7520,n3=host3.example.com:7520
http-addr: 0.0.0.0:7420
raft-addr: 0.0.0.0:7520
cluster-secret-file: /etc/reprise/cluster.secret
data-dir: /var/lib/reprise/data
work-dir: /var/lib/reprise/work
