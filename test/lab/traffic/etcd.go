package traffic

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/site"
)

const etcdMembers, etcdPort, etcdPeerPort = 3, 2379, 2380

// An election takes a second or two. A write fails only if no member takes it for this long, as without a quorum.
const etcdPatience = 10 * time.Second

// Etcd deploys a StatefulSet of three members of which one may be down, and writes a new key ten times a second.
func Etcd(ctx context.Context, cluster *lab.Cluster, name string) (*Client, error) {
	// There is no DNS, so each member has a Service whose address is in every member's /etc/hosts.
	var aliases []corev1.HostAlias
	var peers, endpoints []string
	for i := range etcdMembers {
		member := fmt.Sprint(name, "-", i)
		service := &corev1.Service{ObjectMeta: cluster.Meta(member), Spec: corev1.ServiceSpec{
			Selector:                 map[string]string{appsv1.StatefulSetPodNameLabel: member},
			Ports:                    []corev1.ServicePort{{Name: "client", Port: etcdPort}, {Name: "peer", Port: etcdPeerPort}},
			PublishNotReadyAddresses: true,
		}}
		if err := cluster.Client.Create(ctx, service); err != nil {
			return nil, err
		}
		aliases = append(aliases, corev1.HostAlias{IP: service.Spec.ClusterIP, Hostnames: []string{member + ".peer"}})
		peers = append(peers, fmt.Sprintf("%s=http://%[1]s.peer:%d", member, etcdPeerPort))
		endpoints = append(endpoints, fmt.Sprint(service.Spec.ClusterIP, ":", etcdPort))
	}
	volume, err := cluster.Volume(name)
	if err != nil {
		return nil, err
	}
	if err := cluster.Deploy(ctx, lab.App{Name: name, Kind: lab.StatefulSet, Replicas: etcdMembers, MaxUnavailable: "1", Edit: func(template *corev1.PodTemplateSpec) {
		serve(template, name, "/readyz", etcdPort)
		template.Spec.HostAliases, template.Spec.Volumes = aliases, []corev1.Volume{volume}
		container := &template.Spec.Containers[0]
		container.Image, container.VolumeMounts = site.EtcdImage, []corev1.VolumeMount{{Name: volume.Name, MountPath: "/data"}}
		container.Env = []corev1.EnvVar{{Name: "POD", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}}}
		container.Command = []string{
			"etcd", "--name=$(POD)", "--data-dir=/data/$(POD)", "--initial-cluster=" + strings.Join(peers, ","),
			fmt.Sprint("--listen-client-urls=http://0.0.0.0:", etcdPort), fmt.Sprint("--advertise-client-urls=http://$(POD).peer:", etcdPort),
			fmt.Sprint("--listen-peer-urls=http://0.0.0.0:", etcdPeerPort), fmt.Sprint("--initial-advertise-peer-urls=http://$(POD).peer:", etcdPeerPort),
		}
	}}); err != nil {
		return nil, err
	}

	etcd, err := clientv3.New(clientv3.Config{Endpoints: endpoints, Context: ctx, Logger: zap.NewNop(), DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: 3 * time.Second})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = etcd.Close() })
	// A Service leads to its pod only a while after that is Ready, and what fails until then says nothing of a drain.
	if err := lab.Until(ctx, name+" to answer", func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, err := etcd.Get(ctx, "0")
		return err
	}); err != nil {
		return nil, err
	}
	c := start(ctx, name, 100*time.Millisecond, func(ctx context.Context, number int) error {
		return persist(ctx, etcdPatience, func(ctx context.Context) error {
			_, err := etcd.Put(ctx, strconv.Itoa(number), "")
			return err
		})
	})
	c.read = func(ctx context.Context) (map[int]bool, error) {
		all, err := etcd.Get(ctx, "", clientv3.WithFromKey())
		if err != nil {
			return nil, err
		}
		stored := map[int]bool{}
		for _, kv := range all.Kvs {
			if number, err := strconv.Atoi(string(kv.Key)); err == nil {
				stored[number] = true
			}
		}
		return stored, nil
	}
	return c, nil
}

// ControlPlane writes to the cluster's own etcd: a new ConfigMap twice a second, through the load balancer.
func ControlPlane(ctx context.Context, cluster *lab.Cluster) (*Client, error) {
	config := rest.CopyConfig(cluster.Config)
	// With HTTP/2 a retry would go to the API server that has just failed.
	config.NextProtos = []string{"http/1.1"}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	api, err := kubernetes.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	c := start(ctx, lab.ControlPlane, 500*time.Millisecond, func(ctx context.Context, number int) error {
		return persist(ctx, etcdPatience, func(ctx context.Context) error {
			_, err := api.CoreV1().ConfigMaps(cluster.Namespace).Create(ctx, &corev1.ConfigMap{ObjectMeta: cluster.Meta(strconv.Itoa(number))}, metav1.CreateOptions{})
			if err = client.IgnoreAlreadyExists(err); err != nil {
				net.CloseIdleConnectionsFor(httpClient.Transport)
			}
			return err
		})
	})
	c.read = func(ctx context.Context) (map[int]bool, error) {
		all := &corev1.ConfigMapList{}
		err := cluster.Client.List(ctx, all, client.InNamespace(cluster.Namespace))
		stored := map[int]bool{}
		for _, configMap := range all.Items {
			if number, err := strconv.Atoi(configMap.Name); err == nil {
				stored[number] = true
			}
		}
		return stored, err
	}
	return c, nil
}
