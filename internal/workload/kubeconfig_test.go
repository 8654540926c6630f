package workload

import (
	"fmt"
	"net/http"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

var prod = client.ObjectKey{Namespace: "fleet", Name: "prod"}

// withFields returns a kubeconfig whose current cluster and user have further fields. Another context has a program.
func withFields(cluster, user string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: c,
contexts: [{name: c, context: {cluster: c, user: u}}, {name: other, context: {cluster: c, user: other}}],
clusters: [{name: c, cluster: {server: "https://workload.example", %s}}],
users: [{name: u, user: {%s}}, {name: other, user: {exec: {command: unused-program}}}]}`, cluster, user)
}

func secretWith(kubeconfig string) client.Reader {
	return fake.NewFakeClient(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: prod.Namespace, Name: "prod-kubeconfig"}, Data: map[string][]byte{"value": []byte(kubeconfig)},
	})
}

func TestAKubeconfigMustStandAlone(t *testing.T) {
	// It does not exist, so an attempt to open it would give client-go's error instead of ours.
	private := filepath.Join(t.TempDir(), "private")
	for problem, value := range map[string]string{
		"has exec,":                  withFields("", "exec: {command: "+private+"}"),
		"has auth-provider,":         withFields("", "auth-provider: {name: private}"),
		"has tokenFile,":             withFields("", "token: private, tokenFile: "+private),
		"has client-certificate,":    withFields("", "client-certificate: "+private),
		"has client-key,":            withFields("", "client-key: "+private),
		"has certificate-authority,": withFields("certificate-authority: "+private, ""),
		"is empty":                   "",
		"cannot be parsed":           "{apiVersion: v1, kind: private}",
		"lacks a current-context":    `{apiVersion: v1, kind: Config, contexts: [{name: "", context: {user: u}}], users: [{name: u, user: {tokenFile: ` + private + `}}]}`,
	} {
		t.Run(problem, func(t *testing.T) {
			g := NewWithT(t)
			refused := MatchError(And(ContainSubstring("Secret prod-kubeconfig "+problem), Not(ContainSubstring("private"))))
			g.Expect(NewClients(t.Context(), secretWith(value), prod, ClientOptions{})).Error().To(refused)

			synctest.Test(t, func(t *testing.T) {
				f := newFleet(t, Pod{})
				f.store(value)
				f.Connect(provisioned())
				f.Expect(f.errorAfter(0)).To(And(refused, MatchError(ErrUnreachable)))
				f.Expect(f.sent()).To(BeEmpty())

				f.serve("workload.example", server{status: http.StatusBadGateway})
				f.store(withFields("", "token: valid"))
				f.Expect(f.errorAfter(30*time.Second)).To(And(MatchError(ErrUnreachable), Not(refused)), "the refusal is forgotten")
			})
		})
	}
}

func TestOnlyTheCurrentContextCounts(t *testing.T) {
	NewWithT(t).Expect(NewClients(t.Context(), secretWith(withFields("", "token: secret")), prod, ClientOptions{UserAgent: "test"})).To(
		HaveField("Config", And(HaveField("BearerToken", "secret"), HaveField("ExecProvider", BeNil()), HaveField("UserAgent", "test"))))
}
