// Package compatibility finds what a change of a CustomResourceDefinition takes from those who use it.
// Its tests compare drydock's with those of the last release.
package compatibility

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type (
	crd    = apiextensionsv1.CustomResourceDefinition
	schema = apiextensionsv1.JSONSchemaProps
)

// Breaks returns each way in which an object or a command that works with old may fail with current. A change that
// is not known to be harmless counts, such as any new CEL rule on a field that was there.
func Breaks(old, current *crd) []string {
	var b breaks
	was, is := old.Spec.Names, current.Spec.Names
	b.unless(old.Spec.Scope == current.Spec.Scope, old.Name, "the scope has changed")
	b.unless(was.Kind == is.Kind && was.ListKind == is.ListKind && was.Singular == is.Singular, old.Name, "a name has changed")
	lost(&b, old.Name, "short name", was.ShortNames, is.ShortNames)
	lost(&b, old.Name, "category", was.Categories, is.Categories)
	for _, v := range old.Spec.Versions {
		i := slices.IndexFunc(current.Spec.Versions, func(c apiextensionsv1.CustomResourceDefinitionVersion) bool { return c.Name == v.Name && c.Served })
		if b.unless(i >= 0, v.Name, "is no longer served") {
			b.version(&v, &current.Spec.Versions[i])
		}
	}
	return b
}

type breaks []string

func (b *breaks) unless(ok bool, path, format string, args ...any) bool {
	if !ok {
		*b = append(*b, path+": "+fmt.Sprintf(format, args...))
	}
	return ok
}

func (b *breaks) version(old, current *apiextensionsv1.CustomResourceDefinitionVersion) {
	b.unless(reflect.DeepEqual(old.Subresources, current.Subresources), old.Name, "the subresources have changed")
	lost(b, old.Name, "printer column", each(old.AdditionalPrinterColumns, column), each(current.AdditionalPrinterColumns, column))
	lost(b, old.Name, "selectable field", old.SelectableFields, current.SelectableFields)
	b.schema(old.Name, *old.Schema.OpenAPIV3Schema, *current.Schema.OpenAPIV3Schema)
}

func column(c apiextensionsv1.CustomResourceColumnDefinition) string {
	return fmt.Sprintf("%s (%s %s, priority %d)", c.Name, c.Type, c.JSONPath, c.Priority)
}

func (b *breaks) schema(path string, old, current schema) {
	if !b.unless(old.Type == current.Type, path, "was of type %q and is of type %q", old.Type, current.Type) {
		return
	}
	b.values(path, old, current)
	b.unless(reflect.DeepEqual(rest(old), rest(current)), path, "its default, list type or another keyword has changed")
	for _, name := range slices.Sorted(maps.Keys(old.Properties)) {
		if field, kept := current.Properties[name]; b.unless(kept, path+"."+name, "is gone") {
			b.schema(path+"."+name, old.Properties[name], field)
		}
	}
	if old.Items != nil {
		b.schema(path+"[]", *old.Items.Schema, *current.Items.Schema)
	}
	if old.AdditionalProperties != nil && b.unless(current.AdditionalProperties != nil, path, "is no longer a map") {
		b.schema(path+".*", *old.AdditionalProperties.Schema, *current.AdditionalProperties.Schema)
	}
}

// values compares the keywords that may be relaxed.
func (b *breaks) values(path string, old, current schema) {
	for _, name := range current.Required {
		b.unless(slices.Contains(old.Required, name), path+"."+name, "is newly required")
	}
	if len(current.Enum) > 0 && b.unless(len(old.Enum) > 0, path, "has a new enum") {
		text := func(value apiextensionsv1.JSON) string { return string(value.Raw) }
		lost(b, path, "value", each(old.Enum, text), each(current.Enum, text))
	}
	rule := func(r apiextensionsv1.ValidationRule) string { return r.Rule }
	for _, r := range current.XValidations {
		b.unless(slices.Contains(each(old.XValidations, rule), r.Rule), path, "has the new rule %s", r.Rule)
	}
	b.unless(current.Pattern == "" || current.Pattern == old.Pattern, path, "has the new pattern %s", current.Pattern)
	b.unless(current.Format == "" || current.Format == old.Format, path, "has the new format %s", current.Format)
	b.unless(contains(current.Minimum, current.Maximum, old.Minimum, old.Maximum), path, "takes fewer numbers")
	b.unless(contains(current.MinLength, current.MaxLength, old.MinLength, old.MaxLength), path, "takes fewer lengths")
	b.unless(contains(current.MinItems, current.MaxItems, old.MinItems, old.MaxItems), path, "takes fewer counts of items")
	b.unless(contains(current.MinProperties, current.MaxProperties, old.MinProperties, old.MaxProperties), path, "takes fewer counts of keys")
}

// rest returns the keywords that are not compared one by one, and so must stay as they are.
func rest(s schema) schema {
	s.Description, s.Pattern, s.Format = "", "", ""
	s.Properties, s.Items, s.AdditionalProperties, s.Required, s.Enum, s.XValidations = nil, nil, nil, nil, nil, nil
	s.Minimum, s.Maximum, s.MinLength, s.MaxLength = nil, nil, nil, nil
	s.MinItems, s.MaxItems, s.MinProperties, s.MaxProperties = nil, nil, nil, nil
	return s
}

// contains reports whether a range has all of an inner one. nil is no bound.
func contains[T cmp.Ordered](from, to, innerFrom, innerTo *T) bool {
	return (from == nil || innerFrom != nil && *from <= *innerFrom) && (to == nil || innerTo != nil && *to >= *innerTo)
}

func lost[T comparable](b *breaks, path, what string, old, current []T) {
	for _, item := range old {
		b.unless(slices.Contains(current, item), path, "has lost the %s %v", what, item)
	}
}

func each[T any](items []T, describe func(T) string) []string {
	described := make([]string, len(items))
	for i, item := range items {
		described[i] = describe(item)
	}
	return described
}
