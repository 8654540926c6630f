package e2e_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/tools"
	"github.com/capi-drydock/drydock/test/manual"
	"github.com/capi-drydock/drydock/test/release"
)

// The commands are read from docs/tutorial.md. The simulated lab has no registry, runs no container and has no
// cert-manager, so the steps that install drydock run only as far as these specs say. test/real runs the image.
var _ = Describe("The tutorial", Label("manual"), func() {
	const build, install = "1-build-a-release", "2-install-drydock"
	var blocks []manual.Block
	BeforeEach(func() {
		blocks = manual.Parse(must(os.ReadFile(filepath.Join(theLab.Root, "docs", "tutorial.md")))).Blocks
		Expect(blocks[:2]).To(HaveExactElements(HaveField("Section", build), HaveField("Section", install)))
	})

	// make only prints its recipe, since compiling for five platforms takes minutes: dist/ is packed with placeholders
	// for the programs. skopeo only looks for its file. The manifests go to an API server of their own, with no controllers.
	It("builds a release that can be installed", func(ctx context.Context) {
		api := spareManagementAPI(ctx, v1alpha1.GroupVersion.Group)
		installCertManagerCRDs(ctx, api)
		reader := tutorialReader{kubeconfig: api.Kubeconfig, dir: GinkgoT().TempDir(), bin: GinkgoT().TempDir()}
		recipe := must(reader.run(ctx, `make() { command make --dry-run -C "$CHECKOUT" "$@"; }; skopeo() { :; }`+"\n"+blocks[0].Text))
		arguments := regexp.MustCompile(`hack/release.sh "(.*)" "(.*)"`).FindStringSubmatch(recipe)
		Expect(arguments).To(HaveExactElements(Not(BeEmpty()), Not(BeEmpty()), release.Image), recipe)
		Expect(release.Pack(ctx, arguments[1], filepath.Join(reader.dir, "dist"))).To(Succeed())
		must(reader.run(ctx, `make() { :; }; skopeo() { test -f "${3#oci-archive:}"; echo "${4#docker://}" >pushed; }`+"\n"+blocks[0].Text))

		must(reader.run(ctx, blocks[1].Text))
		Expect(api.Kubectl(ctx, "get", "--namespace=drydock-system", "deployment/drydock", "--output=jsonpath={..image}{'\\n'}")).
			To(BeEquivalentTo(must(os.ReadFile(filepath.Join(reader.dir, "pushed")))))
		must(api.Kubectl(ctx, "get", "extensionconfig/drydock"))
	})

	// The lab starts drydock as a process. Every later command runs as it is written, but for the ExtensionConfig's name.
	It("drains a node, holds an upgrade and lets it through, with the output that it shows", func(ctx context.Context) {
		scenario := newScenario(ctx, "tutorial")
		cluster := must(scenario.NewCluster(ctx, lab.ClusterSpec{Groups: []lab.Group{{Name: "a", Replicas: 2}}}))
		Expect(cluster.Deploy(ctx, lab.App{Name: "web", Replicas: 4, On: must(cluster.NodeNames(ctx)), MaxUnavailable: "1"})).To(Succeed())
		recorder := must(cluster.Record(ctx))
		reader := tutorialReader{kubeconfig: scenario.Kubeconfig, dir: theLab.Root, bin: GinkgoT().TempDir()}

		for _, block := range blocks[2:] {
			By(block.Section)
			Expect(block.Language).To(BeElementOf("sh", "console"))
			if block.Language == "sh" {
				must(reader.run(ctx, strings.ReplaceAll(block.Text, "extensionconfig/drydock", "extensionconfig/"+scenario.Drydock.Name)))
				continue
			}
			// These only look, and the reader repeats them. The last one waits for a whole upgrade.
			command, shown, _ := strings.Cut(strings.TrimPrefix(block.Text, "$ "), "\n")
			Eventually(ctx, func(ctx context.Context) (string, error) {
				output, err := reader.run(ctx, command)
				return tutorialNormalize(strings.ReplaceAll(output, scenario.Namespace, "fleet")), err
			}).WithPolling(2 * time.Second).WithTimeout(5 * time.Minute).Should(MatchRegexp(tutorialPattern(shown)))

			if strings.HasPrefix(command, "kubectl drydock why") {
				Expect(cluster.Nodes(ctx)).To(And(ContainElement(beCordoned()), HaveEach(HaveField("Status.NodeInfo.KubeletVersion", lab.Version))))
			}
		}
		Expect(cluster.WaitSettled(ctx)).To(Succeed())
		Expect(cluster.Nodes(ctx)).To(HaveEach(And(Not(beCordoned()), HaveField("Status.NodeInfo.KubeletVersion", lab.NextVersion))))
		Expect(recorder.Violations()).To(BeEmpty())
		Eventually(ctx, scenario.Kubectl).WithArguments("get", "drydock", "--output=name").Should(BeEmpty())
	})
})

// tutorialReader types into a shell that has kubectl, and the programs that go install writes to bin.
type tutorialReader struct{ kubeconfig, dir, bin string }

func (r tutorialReader) run(ctx context.Context, script string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	kubectl, err := tools.Path(ctx, "kubectl")
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.WaitDelay = r.dir, time.Second
	cmd.Env = append(os.Environ(), "KUBECONFIG="+r.kubeconfig, "KUBECACHEDIR="+filepath.Join(r.bin, "cache"), "GOBIN="+r.bin, "CHECKOUT="+theLab.Root,
		"PATH="+strings.Join([]string{r.bin, filepath.Dir(kubectl), os.Getenv("PATH")}, string(os.PathListSeparator)))
	output, err := release.Output(cmd)
	GinkgoWriter.Printf("$ %s\n%s", script, output)
	return output, err
}

var tutorialNode, tutorialSpaces = regexp.MustCompile(`\ba-[0-9a-f]{10}\b`), regexp.MustCompile(` +`)

// tutorialNormalize takes out what differs from run to run: the names of nodes, and so the widths of columns.
func tutorialNormalize(output string) string {
	return tutorialSpaces.ReplaceAllString(tutorialNode.ReplaceAllString(output, "NODE"), " ")
}

// tutorialPattern matches output that has the lines, in that order. In a line, "..." stands for any text.
func tutorialPattern(shown string) string {
	lines := slices.Collect(strings.Lines(regexp.QuoteMeta(tutorialNormalize(shown))))
	return "(?m)^" + strings.ReplaceAll(strings.Join(lines, `(?:.*\n)*`), `\.\.\.`, ".*")
}
