package compatibility_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/config/crd"
	"github.com/capi-drydock/drydock/test/compatibility"
)

// released has the files of config/crd/bases as they were at 097b4ea.
var released = os.DirFS(filepath.Join("testdata", "crds"))

// read applies JSON patch operations to a stored definition.
func read(g Gomega, files fs.FS, name string, operations ...string) *apiextensionsv1.CustomResourceDefinition {
	data, err := fs.ReadFile(files, name)
	g.Expect(err).NotTo(HaveOccurred())
	data, err = yaml.YAMLToJSON(data)
	g.Expect(err).NotTo(HaveOccurred())
	patch, err := jsonpatch.DecodePatch([]byte("[" + strings.Join(operations, ",") + "]"))
	g.Expect(err).NotTo(HaveOccurred())
	data, err = patch.Apply(data)
	g.Expect(err).NotTo(HaveOccurred())
	definition := &apiextensionsv1.CustomResourceDefinition{}
	g.Expect(yaml.UnmarshalStrict(data, definition)).To(Succeed())
	return definition
}

func TestCRDsKeepWhatWasReleased(t *testing.T) {
	names, err := fs.Glob(released, "*.yaml")
	g := NewWithT(t)
	g.Expect(names, err).To(HaveLen(4))
	var breaks []string
	for _, name := range names {
		old := read(g, released, name)
		for _, b := range compatibility.Breaks(old, read(g, crd.Bases, "bases/"+name)) {
			breaks = append(breaks, old.Spec.Names.Kind+" "+b)
		}
	}
	data, err := os.ReadFile("accepted.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	var accepted []compatibility.Accepted
	g.Expect(yaml.UnmarshalStrict(data, &accepted)).To(Succeed())
	for _, problem := range compatibility.Review(breaks, accepted) {
		t.Error(problem)
	}
}

func TestReview(t *testing.T) {
	type list = []compatibility.Accepted
	entry := func(reason string, changes ...string) compatibility.Accepted {
		return compatibility.Accepted{Reason: reason, Changes: changes}
	}
	for name, c := range map[string]struct {
		breaks   []string
		accepted list
		want     []string
	}{
		"accepted":          {[]string{"a", "b"}, list{entry("harmless", "b", "a")}, nil},
		"not accepted":      {[]string{"a", "b"}, list{entry("harmless", "a")}, []string{"not accepted: b"}},
		"changed once more": {[]string{"a && b"}, list{entry("harmless", "a")}, []string{"accepted, but not needed: a", "not accepted: a && b"}},
		"not needed":        {nil, list{entry("harmless", "a")}, []string{"accepted, but not needed: a"}},
		"listed twice":      {[]string{"a"}, list{entry("one", "a"), entry("two", "a")}, []string{"accepted, but not needed: a"}},
		"no reason":         {[]string{"a"}, list{entry(" ", "a")}, []string{"an entry needs a reason and changes: a"}},
		"no changes":        {nil, list{entry("harmless")}, []string{"an entry needs a reason and changes: harmless"}},
	} {
		NewWithT(t).Expect(compatibility.Review(c.breaks, c.accepted)).To(Equal(c.want), name)
	}
}

func TestBreaks(t *testing.T) {
	const (
		name    = "drydock.dev_nodemaintenances.yaml"
		version = "/spec/versions/0"
		spec    = version + "/schema/openAPIV3Schema/properties/spec"
		field   = spec + "/properties"
	)
	remove := func(path string) string { return `{"op": "remove", "path": "` + path + `"}` }
	set := func(path, value string) string {
		return `{"op": "add", "path": "` + path + `", "value": ` + value + `}`
	}
	for _, c := range []struct{ name, change, want string }{
		{"a new field with its own rules", set(field+"/new", `{"type": "object", "required": ["a"], "x-kubernetes-validations": [{"rule": "false"}]}`), ""},
		{"a new value", set(field+"/stage/enum/-", `"Reboot"`), ""},
		{"a new column", set(version+"/additionalPrinterColumns/-", `{"name": "New", "type": "string", "jsonPath": ".spec.reason"}`), ""},
		{"a new description", set(field+"/reason/description", `"why"`), ""},
		{"a higher limit", set(field+"/clusterName/maxLength", "253"), ""},
		{"no limit", remove(field + "/nodeNames/maxItems"), ""},
		{"no rules", remove(spec + "/x-kubernetes-validations"), ""},
		{"nothing required", remove(spec + "/required"), ""},

		{"a removed field", remove(field + "/drain/properties/timeout"), "v1alpha1.spec.drain.timeout: is gone"},
		{"another type", set(field+"/count/type", `"string"`), `spec.count: was of type "integer"`},
		{"another type of item", set(field+"/nodeNames/items/type", `"integer"`), "spec.nodeNames[]: was of type"},
		{"a map's values", set(field+"/nodeSelector/properties/matchLabels/additionalProperties/minLength", "1"), "matchLabels.*: takes fewer lengths"},
		{"a map that is none", remove(field + "/nodeSelector/properties/matchLabels/additionalProperties"), "is no longer a map"},
		{"a required field", set(spec+"/required/-", `"reason"`), "spec.reason: is newly required"},
		{"a removed value", remove(field + "/stage/enum/0"), `has lost the value "Idle"`},
		{"a new enum", set(field+"/reason/enum", `["a"]`), "has a new enum"},
		{"a new rule", set(spec+"/x-kubernetes-validations/-", `{"rule": "has(self.reason)"}`), "has the new rule has(self.reason)"},
		{"a new pattern", set(field+"/reason/pattern", `"^a$"`), "has the new pattern"},
		{"a new format", set(field+"/reason/format", `"date"`), "has the new format"},
		{"a shorter text", set(field+"/clusterName/maxLength", "10"), "takes fewer lengths"},
		{"a higher minimum", set(field+"/count/minimum", "2"), "takes fewer numbers"},
		{"fewer items", set(field+"/nodeNames/maxItems", "10"), "takes fewer counts of items"},
		{"a new least count of keys", set(field+"/drain/minProperties", "1"), "takes fewer counts of keys"},
		{"another default", set(field+"/stage/default", `"Drain"`), "spec.stage: its default"},
		{"a removed column", remove(version + "/additionalPrinterColumns/0"), "has lost the printer column"},
		{"a column that only -o wide shows", set(version+"/additionalPrinterColumns/0/priority", "1"), "has lost the printer column"},
		{"a removed selectable field", remove(version + "/selectableFields/0"), "has lost the selectable field"},
		{"a removed short name", remove("/spec/names/shortNames/0"), "has lost the short name"},
		{"a removed category", remove("/spec/names/categories/0"), "has lost the category"},
		{"another kind", set("/spec/names/kind", `"Other"`), "a name has changed"},
		{"another scope", set("/spec/scope", `"Cluster"`), "the scope has changed"},
		{"no status", remove(version + "/subresources"), "the subresources have changed"},
		{"a version that is not served", set(version+"/served", "false"), "is no longer served"},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := NewWithT(t)
			breaks := compatibility.Breaks(read(g, released, name), read(g, released, name, c.change))
			if c.want == "" {
				g.Expect(breaks).To(BeEmpty())
			} else {
				g.Expect(breaks).To(ConsistOf(ContainSubstring(c.want)))
			}
		})
	}
}
