package e2e_test

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/manual"
)

var (
	manifestHeredoc   = regexp.MustCompile(`(?ms)<<-? *['"]?EOF['"]?[^\n]*\n(apiVersion: .*?)^EOF$`)
	manifestSeparator = regexp.MustCompile(`(?m)^---.*\n`)
)

// manifestBlocks returns the YAML in a Markdown page: its yaml blocks, and what its shell blocks pipe.
func manifestBlocks(page string) []string {
	var blocks []string
	for _, block := range manual.Parse([]byte(page)).Blocks {
		if block.Language == "yaml" {
			blocks = append(blocks, block.Text)
		}
		for _, heredoc := range manifestHeredoc.FindAllStringSubmatch(block.Text, -1) {
			blocks = append(blocks, heredoc[1])
		}
	}
	return blocks
}

// manifestSkeletons complete a fragment, which shows some of a kind's fields.
var manifestSkeletons = []string{
	`{apiVersion: drydock.dev/v1alpha1, kind: NodeMaintenance, spec: {clusterName: prod, nodeNames: [a]}}`,
	`{apiVersion: drydock.dev/v1alpha1, kind: NodeMaintenance, spec: {clusterName: prod}}`,
	`{apiVersion: drydock.dev/v1alpha1, kind: MaintenancePolicy, spec: {clusterSelector: {}}}`,
	`{apiVersion: drydock.dev/v1alpha1, kind: NodeDrain, spec: {clusterName: prod, nodeName: a, action: Wait}}`,
	`{apiVersion: drydock.dev/v1alpha1, kind: ClusterMaintenance}`,
	`{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, spec: {topology: {classRef: {name: standard}, version: v1.34.0}}}`,
}

// manifestCandidates returns the objects that a document may stand for: itself, if it is a whole one.
func manifestCandidates(document map[string]any) []*unstructured.Unstructured {
	if document["apiVersion"] != nil {
		return []*unstructured.Unstructured{{Object: document}}
	}
	if document["spec"] == nil && document["status"] == nil && document["metadata"] == nil {
		document = map[string]any{"spec": document}
	}
	var candidates []*unstructured.Unstructured
	for _, skeleton := range manifestSkeletons {
		merged := must(jsonpatch.MergePatch(must(yaml.YAMLToJSON([]byte(skeleton))), must(json.Marshal(document))))
		candidate := &unstructured.Unstructured{}
		Expect(candidate.UnmarshalJSON(merged)).To(Succeed())
		candidate.SetName("fragment")
		candidates = append(candidates, candidate)
	}
	return candidates
}

// manifestApply has the API server try a document, and refuse fields that it does not know.
func manifestApply(ctx context.Context, scenario *lab.Scenario, text string) error {
	var document map[string]any
	if err := yaml.UnmarshalStrict([]byte(text), &document); err != nil || document == nil {
		return err
	}
	var errs []error
	for _, o := range manifestCandidates(document) {
		// The lab has no CRDs of Flux and Argo CD.
		if group := o.GroupVersionKind().Group; group == "kustomize.toolkit.fluxcd.io" || group == "argoproj.io" {
			return nil
		}
		o.SetNamespace(scenario.Namespace)
		err := scenario.Client.Create(ctx, o, client.DryRunAll, client.FieldValidation("Strict"))
		// An object is found to exist, as another spec's, only after it has been found valid.
		if client.IgnoreAlreadyExists(err) == nil {
			return nil
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

var _ = Describe("The manifests in the manual and in the example controller", Label("manifests"), func() {
	It("are accepted by the API server", func(ctx context.Context) {
		scenario := newBareScenario(ctx, "manifests")
		Expect(manifestApply(ctx, scenario, "drain: {timeuot: 5m}")).To(MatchError(ContainSubstring(`unknown field "spec.drain.timeuot"`)))

		var applied, refused []string
		checkout := os.DirFS(theLab.Root)
		for _, root := range append(must(fs.Glob(checkout, "*.md")), "docs", "examples") {
			Expect(fs.WalkDir(checkout, root, func(path string, _ fs.DirEntry, err error) error {
				if err != nil || !slices.Contains([]string{".md", ".yaml"}, filepath.Ext(path)) {
					return err
				}
				blocks := []string{string(must(fs.ReadFile(checkout, path)))}
				if filepath.Ext(path) == ".md" {
					blocks = manifestBlocks(blocks[0])
				}
				for _, document := range manifestSeparator.Split(strings.Join(blocks, "\n---\n"), -1) {
					if strings.TrimSpace(document) == "" {
						continue
					}
					if err := manifestApply(ctx, scenario, document); err != nil {
						refused = append(refused, path+":\n"+document+err.Error())
					}
					applied = append(applied, path)
				}
				return nil
			})).To(Succeed())
		}
		Expect(strings.Join(refused, "\n\n")).To(BeEmpty())
		Expect(applied).To(ContainElements("docs/clusterclass.md", "docs/tutorial.md", "examples/zone-scaler/maintenance.yaml"))
	})
})
