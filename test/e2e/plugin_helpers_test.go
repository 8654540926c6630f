package e2e_test

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/creack/pty"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	"github.com/onsi/gomega/types"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
	"github.com/capi-drydock/drydock/test/lab/tools"
)

var pluginBinary = sync.OnceValues(func() (string, error) { return tools.Build(context.Background(), "kubectl-drydock") })

// pluginUser runs the built plugin with one kubeconfig.
type pluginUser struct {
	kubeconfig string
	// proxy is the user's way to the management cluster.
	proxy *proxy.Proxy
}

// newPluginUser returns a user who has exactly one shipped role: in the scenario's namespace, or everywhere.
func newPluginUser(ctx context.Context, scenario *lab.Scenario, role string, everywhere bool) pluginUser {
	GinkgoHelper()
	name := scenario.Namespace + "-" + role
	shipped := &rbacv1.ClusterRole{}
	Expect(yaml.UnmarshalStrict(must(os.ReadFile(filepath.Join(theLab.Root, "config", "rbac", role+"_role.yaml"))), shipped)).To(Succeed())
	shipped.Name = name
	subjects, ref := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: name}}, rbacv1.RoleRef{Kind: "ClusterRole", Name: name}
	var binding client.Object = &rbacv1.RoleBinding{ObjectMeta: scenario.Meta(name), Subjects: subjects, RoleRef: ref}
	if everywhere {
		binding = &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: name}, Subjects: subjects, RoleRef: ref}
	}
	for _, object := range []client.Object{shipped, binding} {
		Expect(scenario.Client.Create(ctx, object)).To(Succeed())
		DeferCleanup(func(ctx context.Context) { Expect(scenario.Client.Delete(ctx, object)).To(Succeed()) })
	}

	config := rest.CopyConfig(scenario.Config)
	config.Impersonate.UserName = name
	user := pluginUser{kubeconfig: filepath.Join(scenario.Dir, role+".kubeconfig"), proxy: must(proxy.New(config))}
	DeferCleanup(user.proxy.Close)
	Expect(os.WriteFile(user.kubeconfig, must(user.proxy.Kubeconfig(scenario.Namespace)), 0o600)).To(Succeed())
	Eventually(ctx, must(client.New(config, client.Options{Scheme: lab.Scheme})).List).
		WithArguments(&v1alpha1.NodeDrainList{}, client.InNamespace(scenario.Namespace)).Should(Succeed(), "the binding takes effect")
	return user
}

// start runs the plugin in the background, for no longer than the spec.
func (u pluginUser) start(args ...string) *gexec.Session {
	GinkgoHelper()
	return u.exec(must(pluginBinary()), args...)
}

func (u pluginUser) exec(program string, args ...string) *gexec.Session {
	GinkgoHelper()
	session := must(gexec.Start(u.command(program, args...), GinkgoWriter, GinkgoWriter))
	DeferCleanup(func() { session.Kill().Wait() })
	return session
}

func (u pluginUser) command(program string, args ...string) *exec.Cmd {
	GinkgoHelper()
	GinkgoWriter.Println("$", filepath.Base(program), args)
	cmd := exec.Command(program, args...) // It is killed at cleanup.
	path := []string{filepath.Dir(must(pluginBinary())), filepath.Dir(must(tools.Path(context.Background(), "kubectl"))), os.Getenv("PATH")}
	cmd.Env = append(os.Environ(), "KUBECONFIG="+u.kubeconfig, "TERM=xterm", "PATH="+strings.Join(path, string(os.PathListSeparator)))
	return cmd
}

// atTerminal runs the plugin on a pseudo-terminal, and returns its screen and its keyboard.
func (u pluginUser) atTerminal(args ...string) (*gbytes.Buffer, io.Writer) {
	GinkgoHelper()
	cmd := u.command(must(pluginBinary()), args...)
	terminal := must(pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 200}))
	DeferCleanup(func() {
		// It may have ended by itself.
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		Expect(terminal.Close()).To(Succeed())
	})
	return gbytes.BufferReader(terminal), terminal
}

// paste runs in a shell the first command of some output that has the given words.
func (u pluginUser) paste(ctx context.Context, output, words string) string {
	GinkgoHelper()
	command := regexp.MustCompile(`: (kubectl .*` + regexp.QuoteMeta(words) + `.*)`).FindStringSubmatch(output)
	Expect(command).NotTo(BeNil(), "no command with %q in:\n%s", words, output)
	return pluginExit(ctx, u.exec("sh", "-c", `kubectl() { "$0" "$@"; }; `+command[1], must(tools.Path(ctx, "kubectl"))), 0)
}

// run runs the plugin, expects an exit code, and returns standard output followed by standard error.
func (u pluginUser) run(ctx context.Context, code int, args ...string) string {
	GinkgoHelper()
	return pluginExit(ctx, u.start(args...), code)
}

func pluginExit(ctx context.Context, session *gexec.Session, code int) string {
	GinkgoHelper()
	Eventually(ctx, session.Exited).Should(BeClosed())
	output := string(session.Out.Contents()) + string(session.Err.Contents())
	Expect(session.ExitCode()).To(Equal(code), output)
	return output
}

// pluginSays matches output that has all the parts.
func pluginSays(parts ...string) types.GomegaMatcher {
	matchers := make([]types.GomegaMatcher, len(parts))
	for i, part := range parts {
		matchers[i] = ContainSubstring(part)
	}
	return And(matchers...)
}
