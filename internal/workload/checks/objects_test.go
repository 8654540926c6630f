package checks

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

func configMaps(edit v1alpha1.ObjectsCheck) v1alpha1.Check {
	edit.APIVersion, edit.Kind, edit.Expression = cmp.Or(edit.APIVersion, "v1"), cmp.Or(edit.Kind, "ConfigMap"), cmp.Or(edit.Expression, "true")
	return v1alpha1.Check{Objects: &edit}
}

func TestObjects(t *testing.T) {
	type check = v1alpha1.ObjectsCheck
	s := newServer(t,
		`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: a, labels: {tier: db}}, data: {state: good, size: 2Gi, word: hunter2}}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: b}, data: {state: bad, word: hunter2}}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: blog, name: c}}`,
		`{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: a}}`,
	)
	const good, ten = "self.data.state == 'good'", "[0,1,2,3,4,5,6,7,8,9]"
	for name, tc := range map[string]struct {
		check check
		want  OmegaMatcher
	}{
		"true of one by name":     {check{Name: "a", Expression: good}, Equal(passed())},
		"true of one by label":    {check{Selector: &v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{"tier": "db"}}, Expression: good}, Equal(passed())},
		"false of one":            {check{Namespace: "shop", Expression: good}, Equal(failed("The expression is false for ConfigMap shop/b"))},
		"false outranks an error": {check{Expression: good}, be(isFailed, "shop/b")},
		"Kubernetes' library":     {check{Name: "a", Expression: "quantity(self.data.size).isGreaterThan(quantity('1Gi'))"}, Equal(passed())},
		"lower case":              {check{Kind: "configmap", Expression: "false"}, be(isFailed, "ConfigMap blog/c, shop/a, shop/b")},
		"plural":                  {check{Kind: "ConfigMaps"}, Equal(passed())},
		"short name":              {check{Kind: "cm"}, Equal(passed())},

		"no match":               {check{Namespace: "shop", Name: "z"}, be(isUnknown, "No ConfigMap matches namespace shop, name z")},
		"no such kind":           {check{Kind: "ConfigMop"}, be(isUnknown, "ConfigMop", "no such kind")},
		"no such apiVersion":     {check{APIVersion: "core/v1"}, be(isUnknown, "core/v1", "does not serve")},
		"namespace of a Node":    {check{Kind: "Node", Namespace: "shop"}, be(isUnknown, "remove namespace")},
		"Secrets":                {check{Kind: "sECRETs"}, be(isUnknown, "cannot read Secrets")},
		"Secrets by a shorthand": {check{Kind: "sec"}, be(isUnknown, "cannot read Secrets")},
		"does not compile":       {check{Expression: "self.data =="}, be(isUnknown, "does not compile: line 1, column 13")},
		"missing field":          {check{Name: "c", Expression: good}, be(isUnknown, "ConfigMap blog/c", "no field data")},
		"wrong type":             {check{Name: "a", Expression: "self.data.word > 1"}, be(isUnknown, "another type")},
		"too costly":             {check{Name: "a", Expression: strings.Repeat(ten+".all(x, ", 7) + "x >= 0" + strings.Repeat(")", 7)}, be(isUnknown, "cost limit")},

		"a value as the result":  {check{Name: "a", Expression: "self.data.word"}, be(isUnknown, "neither true nor false")},
		"a value as a key":       {check{Name: "a", Expression: "self.data[self.data.word] == ''"}, be(isUnknown, "key that it looks up")},
		"a value as a timestamp": {check{Name: "a", Expression: "timestamp(self.data.word) > timestamp(0)"}, be(isUnknown, "does not suit")},
		"a value as a pattern":   {check{Name: "a", Expression: "''.matches(self.data.word + '(')"}, be(isUnknown, "does not suit")},
		"a value as an address":  {check{Name: "a", Expression: "ip(self.data.word).isLoopback()"}, be(isUnknown, "does not suit")},
	} {
		t.Run(name, func(t *testing.T) {
			g, found := NewWithT(t), s.evaluate(t, configMaps(tc.check))
			g.Expect(found).To(tc.want)
			g.Expect(found.message).NotTo(ContainSubstring("hunter2"))
		})
	}
	NewWithT(t).Expect(s.requested()).NotTo(ContainElement(ContainSubstring("secrets")))
}

func TestObjectsAreBounded(t *testing.T) {
	g, s := NewWithT(t), newServer(t, `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: a}}`)
	for i := range maxObjects - 1 {
		s.objects = append(s.objects, s.objects[0].DeepCopy())
		s.objects[i+1].SetName(fmt.Sprint("n", i))
	}
	g.Expect(s.evaluate(t, configMaps(v1alpha1.ObjectsCheck{Expression: "self.metadata.name != 'n4998'"}))).To(be(isFailed, "shop/n4998"), "it is on the last page")
	g.Expect(s.evaluate(t, configMaps(v1alpha1.ObjectsCheck{Expression: "false"}))).To(be(isFailed, "and 4995 more"))

	s.objects = append(s.objects, s.objects[0])
	g.Expect(s.evaluate(t, configMaps(v1alpha1.ObjectsCheck{}))).To(be(isUnknown, "more than 5000 objects"))

	s.objects = s.objects[:pageSize]
	for _, o := range s.objects {
		o.Object["text"] = strings.Repeat("x", 2000)
	}
	g.Expect(s.evaluate(t, configMaps(v1alpha1.ObjectsCheck{Expression: "[1, 2, 3].all(i, self.text.contains(self.text))"}))).To(be(isUnknown, "cost limit for all objects"))

	s.objects[0].Object["text"] = strings.Repeat("x", maxPageBytes)
	g.Expect(s.evaluate(t, configMaps(v1alpha1.ObjectsCheck{}))).To(be(isUnknown, "too large"))
}

func TestValidate(t *testing.T) {
	type objects = v1alpha1.ObjectsCheck
	query := func(namespace, name string, port int32, query string) v1alpha1.Check {
		return v1alpha1.Check{Prometheus: &v1alpha1.PrometheusCheck{Service: v1alpha1.ServiceReference{Namespace: namespace, Name: name, Port: port}, Query: query}}
	}
	badLabel := &v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{"a b": "c"}}
	for _, tc := range []struct {
		check v1alpha1.Check
		want  string
	}{
		{v1alpha1.Check{}, "exactly one"},
		{v1alpha1.Check{Workloads: apps.Workloads, Drainable: preflight.Drainable}, "exactly one"},
		{v1alpha1.Check{Workloads: apps.Workloads, NodeSelector: badLabel}, "nodeSelector"},
		{configMaps(objects{Selector: badLabel}), "objects.selector"},
		{configMaps(objects{APIVersion: "../api/v1"}), "objects.apiVersion"},
		{configMaps(objects{Kind: "secrets.v1"}), "objects.kind"},
		{configMaps(objects{Kind: "Secret", APIVersion: "example.com/v1"}), "cannot read Secrets"},
		{configMaps(objects{Namespace: "shop/secrets"}), "objects.namespace"},
		{configMaps(objects{Expression: "true &&\nobject.ready"}), "line 2, column 1: undeclared reference to 'object'"},
		{configMaps(objects{Expression: "size(self.data)"}), "type int"},
		{configMaps(objects{Expression: " "}), "does not compile"},
		{configMaps(objects{Expression: "self.a.matches('(')"}), "does not compile"},
		{query("monitoring", "../secrets", 9090, "up"), "prometheus.service"},
		{query("monitoring", "prometheus", 0, "up"), "port"},
		{query("monitoring", "prometheus", 9090, " \n"), "empty"},
	} {
		NewWithT(t).Expect(Validate(tc.check)).To(MatchError(ContainSubstring(tc.want)))
	}
}
