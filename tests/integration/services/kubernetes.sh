# A control plane, one node and the Dask operator. Sourced by sandbox.sh, whose mounts are private.
# DISTNET_TEST_IMAGES names the folder that .ci/kubernetes fills.
for folder in /run /var/log /var/lib; do mount -t tmpfs none $folder; done
echo 'nameserver 127.0.0.1' >resolv.conf
mount --bind resolv.conf /etc/resolv.conf

# kubelet insists on these machine-wide settings. It is shown copies, and the real ones stay.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    copy=$(mktemp -p .)
    echo "${setting#*=}" >"$copy"
    mount --bind "$copy" "/proc/sys/${setting%=*}"
done

# One certificate plays every part.
openssl req -x509 -newkey rsa:2048 -nodes -days 1 -keyout admin.key -out admin.crt \
    -subj /O=system:masters/CN=admin -addext subjectAltName=IP:127.0.0.1 2>/dev/null
export KUBECONFIG=$PWD/kubeconfig
kubectl config set-cluster test --server https://127.0.0.1:6443 \
    --certificate-authority admin.crt --embed-certs
kubectl config set-credentials test --client-certificate admin.crt --client-key admin.key --embed-certs
kubectl config set-context test --cluster test --user test --namespace default
kubectl config use-context test

etcd --data-dir /var/lib/etcd --listen-peer-urls http://127.0.0.1:2380 \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 \
    >etcd.log 2>&1 &
kube-apiserver --etcd-servers http://127.0.0.1:2379 --authorization-mode RBAC \
    --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
    --service-cluster-ip-range 127.96.0.0/24 \
    --tls-cert-file admin.crt --tls-private-key-file admin.key --client-ca-file admin.crt \
    --kubelet-client-certificate admin.crt --kubelet-client-key admin.key \
    --service-account-issuer https://127.0.0.1:6443 \
    --service-account-key-file admin.key --service-account-signing-key-file admin.key \
    >api.log 2>&1 &

mkdir cni
echo '{"cniVersion": "0.3.1", "name": "lo", "type": "loopback"}' >cni/loopback.conf
cat >containerd.toml <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/distnet-base:test"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$PWD/cni"}
END
containerd --config containerd.toml >containerd.log 2>&1 &
retry ctr version
for image in "$DISTNET_TEST_IMAGES"/*.tar; do ctr --namespace k8s.io images import "$image"; done

# Before the controller manager starts, so that it collects what these resources own at once.
retry kubectl get --raw /readyz
operator=$(python -c 'import dask_kubernetes.operator as package; print(package.__path__[0])')
kubectl create --filename "$operator/deployment/helm/dask-kubernetes-operator/crds"
kube-controller-manager --kubeconfig kubeconfig --secure-port 0 --leader-elect=false \
    --root-ca-file admin.crt --service-account-private-key-file admin.key \
    --flex-volume-plugin-dir "$PWD/plugins" >controllers.log 2>&1 &
kube-scheduler --kubeconfig kubeconfig --secure-port 0 --leader-elect=false >scheduler.log 2>&1 &
kopf run -m dask_kubernetes.operator.controller --all-namespaces --standalone >operator.log 2>&1 &

cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 127.0.0.1
healthzPort: 0
authentication: {x509: {clientCAFile: $PWD/admin.crt}}
volumePluginDir: $PWD/plugins
# Leave the machine's control groups, limits and firewall alone.
cgroupsPerQOS: false
enforceNodeAllocatable: []
protectKernelDefaults: true
makeIPTablesUtilChains: false
oomScoreAdj: 0
maxOpenFiles: 0
failSwapOn: false
evictionHard: {memory.available: 100Mi}
imageGCHighThresholdPercent: 100
END
kubelet --config kubelet.yaml --kubeconfig kubeconfig --hostname-override 127.0.0.1 >kubelet.log 2>&1 &
retry kubectl wait --for condition=Ready node/127.0.0.1 --timeout 1s
retry kubectl get serviceaccount default
