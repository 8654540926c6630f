package checks

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// These repeat the CRD's patterns. Their fields become parts of a URL, so nothing may depend on the CRD alone.
var (
	apiVersionPattern = regexp.MustCompile(`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[a-z][-a-z0-9]*$`)
	kindPattern       = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)
)

var errSecrets = errors.New("a check cannot read Secrets")

// Validate returns what is wrong with a check, as far as that can be known without a cluster. It is cheap.
func Validate(check v1alpha1.Check) error {
	kinds := []bool{check.Workloads != nil, check.Objects != nil, check.Prometheus != nil, check.Drainable != nil}
	if len(slices.DeleteFunc(kinds, func(set bool) bool { return !set })) != 1 {
		return errors.New("set exactly one of workloads, objects, prometheus and drainable")
	}
	if _, err := check.NodeSelector.Selector(); err != nil {
		return fmt.Errorf("nodeSelector: %w", err)
	}
	switch {
	case check.Objects != nil:
		return validateObjects(check.Objects)
	case check.Prometheus != nil:
		return validatePrometheus(check.Prometheus)
	}
	return nil
}

func validateObjects(check *v1alpha1.ObjectsCheck) error {
	switch {
	case !apiVersionPattern.MatchString(check.APIVersion):
		return fmt.Errorf("objects.apiVersion %q is not a group and version, such as apps/v1", check.APIVersion)
	case !kindPattern.MatchString(check.Kind):
		return fmt.Errorf("objects.kind %q is not a kind, such as StatefulSet", check.Kind)
	case isSecret(check.Kind):
		return fmt.Errorf("objects.kind: %w", errSecrets)
	case check.Namespace != "" && !isDNSLabel(check.Namespace):
		return fmt.Errorf("objects.namespace %q is not the name of a namespace", check.Namespace)
	}
	if _, err := check.Selector.Selector(); err != nil {
		return fmt.Errorf("objects.selector: %w", err)
	}
	if _, err := compile(check.Expression); err != nil {
		return fmt.Errorf("objects.expression %w", err)
	}
	return nil
}

func validatePrometheus(check *v1alpha1.PrometheusCheck) error {
	switch service := check.Service; {
	case !isDNSLabel(service.Namespace) || !isDNSLabel(service.Name):
		return fmt.Errorf("prometheus.service %q is not the namespace and name of a Service", service.Namespace+"/"+service.Name)
	case len(validation.IsValidPortNum(int(service.Port))) > 0:
		return fmt.Errorf("prometheus.service.port %d is not a port", service.Port)
	case strings.TrimSpace(check.Query) == "":
		return errors.New("prometheus.query is empty")
	}
	return nil
}

// isSecret goes by the name alone, whatever the group: an aggregated API can serve Secrets too.
func isSecret(kind string) bool {
	return strings.EqualFold(kind, "secret") || strings.EqualFold(kind, "secrets")
}

func isDNSLabel(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }
