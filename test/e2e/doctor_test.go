package e2e_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/doctor"
	"github.com/capi-drydock/drydock/test/lab"
)

var _ = Describe("kubectl drydock doctor", Ordered, Label("plugin", "doctor", "long"), func() {
	var (
		cluster rolloutCluster
		admin   pluginUser
		manager *appsv1.Deployment
	)
	examine := func(ctx context.Context, user pluginUser, code int) []doctor.Finding {
		GinkgoHelper()
		session := user.start("doctor", cluster.Name, "-o", "json")
		pluginExit(ctx, session, code)
		var report doctor.Report
		Expect(json.Unmarshal(session.Out.Contents(), &report)).To(Succeed())
		return report.Findings
	}
	finding := func(topic doctor.Topic, result doctor.Result, parts ...string) types.GomegaMatcher {
		return And(HaveField("Topic", topic), HaveField("Result", result),
			WithTransform(func(f doctor.Finding) string { return f.Message + "\n" + f.Cure }, pluginSays(parts...)))
	}
	autoscaler := func(version string) *appsv1.Deployment {
		labels := map[string]string{lab.AppLabel: "autoscaler"}
		return &appsv1.Deployment{ObjectMeta: cluster.Meta("autoscaler"), Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
				Containers: []corev1.Container{{Name: "main", Image: "registry.example.com/autoscaling/cluster-autoscaler:" + version}},
			}},
		}}
	}

	BeforeAll(func(ctx context.Context) {
		rules := v1alpha1.MaintenanceRules{Rollout: v1alpha1.RolloutRules{OutdatedNodes: v1alpha1.OutdatedNoSchedule}}
		cluster = newRolloutCluster(ctx, "doctor", lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 1}}}, rules)
		admin = pluginUser{kubeconfig: cluster.Scenario.Kubeconfig}
		Expect(cluster.Deploy(ctx, lab.App{Name: "db", Kind: lab.StatefulSet, MinAvailable: "1"})).To(Succeed())
		Expect(cluster.Client.Create(ctx, autoscaler("v1.28.0"))).To(Succeed())

		// The lab runs drydock as a process. This Deployment, which gets no pod and no role, stands for it.
		manager = &appsv1.Deployment{}
		Expect(yaml.Unmarshal(must(os.ReadFile(filepath.Join(theLab.Root, "config", "manager", "deployment.yaml"))), manager)).To(Succeed())
		manager.Namespace, manager.Spec.Replicas = cluster.Scenario.Namespace, new(int32(0))
		manager.Spec.Template.Spec.Containers[0].Args = []string{"--namespace=" + cluster.Scenario.Namespace}
		Expect(cluster.Scenario.Client.Create(ctx, manager)).To(Succeed())
	})

	It("tells a viewer what it could not look at", func(ctx context.Context) {
		Expect(examine(ctx, newPluginUser(ctx, cluster.Scenario, "viewer", false), 0)).To(ContainElements(
			finding(doctor.Connection, doctor.OK), finding(doctor.Discovery, doctor.Skipped, "ExtensionConfigs"),
			finding(doctor.ControlPlane, doctor.Skipped), finding(doctor.Drains, doctor.Skipped, "prod-kubeconfig")))
	})

	It("finds each fault, and none once its cures are applied", func(ctx context.Context) {
		scenario := cluster.Scenario
		Expect(scenario.Client.Delete(ctx, &runtimev1.ExtensionConfig{ObjectMeta: metav1.ObjectMeta{Name: scenario.Drydock.Name}})).To(Succeed())
		findings := examine(ctx, admin, 3)
		var rights doctor.Finding
		Expect(findings).To(ContainElement(finding(doctor.ControlPlane, doctor.Fault, "may not list"), &rights))
		Expect(findings).To(ContainElements(
			finding(doctor.Manager, doctor.Fault, "no available replica"),
			finding(doctor.Discovery, doctor.Fault, "ExtensionConfig"),
			finding(doctor.Autoscaler, doctor.Fault, "upgrade it to 1.29"),
			finding(doctor.Drains, doctor.Fault, cluster.Namespace+"/db-0", "can never allow", "relax the budget")))
		Expect(admin.run(ctx, 3, "doctor")).To(pluginSays("Cluster "+scenario.Namespace+"/prod", "cure: "+rights.Cure, "5 faults"))

		By("applying the cures")
		for command := range strings.SplitSeq(rights.Cure, " && ") {
			args := strings.Fields(command)[1:]
			must(scenario.Kubectl(ctx, args...))
			name := metav1.ObjectMeta{Name: args[2]}
			object := map[string]client.Object{"clusterrole": &rbacv1.ClusterRole{ObjectMeta: name}, "clusterrolebinding": &rbacv1.ClusterRoleBinding{ObjectMeta: name}}[args[1]]
			DeferCleanup(func(ctx context.Context) { Expect(scenario.Client.Delete(ctx, object)).To(Succeed()) })
		}
		Expect(scenario.Drydock.Register(ctx)).To(Succeed())
		Expect(cluster.Client.Update(ctx, autoscaler("v1.33.0"))).To(Succeed())
		Expect(cluster.Client.Delete(ctx, &policyv1.PodDisruptionBudget{ObjectMeta: cluster.Meta("db")})).To(Succeed())
		Expect(scenario.Client.Get(ctx, client.ObjectKeyFromObject(manager), manager)).To(Succeed())
		manager.Status = appsv1.DeploymentStatus{Replicas: 1, ReadyReplicas: 1, AvailableReplicas: 1}
		Expect(scenario.Client.Status().Update(ctx, manager)).To(Succeed())
		Expect(examine(ctx, admin, 0)).To(And(HaveLen(7), HaveEach(HaveField("Result", doctor.OK))))
	})
})
