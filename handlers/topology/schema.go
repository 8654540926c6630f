package topology

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/config/crd"
)

type schema = clusterv1.JSONSchemaProps

// definition returns the variable as a ClusterClass knows it. Cluster API's webhook checks every Cluster
// against it, so most wrong values are refused when they are applied.
var definition = sync.OnceValues(func() (clusterv1.ClusterClassVariable, error) {
	policy, err := policySchema()
	if err != nil {
		return clusterv1.ClusterClassVariable{}, fmt.Errorf("reading the schema of MaintenancePolicy: %w", err)
	}
	anyDuration := policy.Properties["drain"].Properties["timeout"]
	return clusterv1.ClusterClassVariable{
		Name:     v1alpha1.VariableName,
		Required: new(false),
		Schema: clusterv1.VariableSchema{OpenAPIV3Schema: schema{
			Description: "drydock sets how the cluster's nodes are taken out of service.",
			Type:        "object",
			Properties:  map[string]schema{"policy": policy, "gracefulShutdown": gracefulShutdownSchema(anyDuration)},
		}},
	}, nil
})

// policySchema returns the schema of a MaintenancePolicy's spec, less the selectors and the callback.
func policySchema() (schema, error) {
	data, err := crd.Bases.ReadFile("bases/drydock.dev_maintenancepolicies.yaml")
	if err != nil {
		return schema{}, err
	}
	var policies struct {
		Spec struct {
			Versions []struct {
				Name   string                   `json:"name"`
				Schema clusterv1.VariableSchema `json:"schema"`
			} `json:"versions"`
		} `json:"spec"`
	}
	if err := yaml.Unmarshal(data, &policies); err != nil {
		return schema{}, err
	}
	for _, version := range policies.Spec.Versions {
		if version.Name != v1alpha1.GroupVersion.Version {
			continue
		}
		const selector = "clusterSelector"
		spec := version.Schema.OpenAPIV3Schema.Properties["spec"]
		spec.Description = "policy is one more MaintenancePolicy for this cluster. It changes no template."
		spec.Required = slices.DeleteFunc(spec.Required, func(name string) bool { return name == selector })
		for _, name := range []string{selector, "namespaceSelector", "callback"} {
			delete(spec.Properties, name)
		}
		// Cluster API would write a default into the Cluster, where GitOps tools take it for drift.
		for name, property := range spec.Properties {
			property.Default = nil
			spec.Properties[name] = property
		}
		// Cluster API checks every update of a Cluster against every rule, so one that refuses what an earlier release
		// stored would lock the Cluster. ValidateTopology reports those values instead.
		window := spec.Properties["windows"].Items.Properties
		schedule, zone := window["schedule"], window["timeZone"]
		schedule.XValidations, zone.XValidations = schedule.XValidations[:1], nil
		window["schedule"], window["timeZone"] = schedule, zone
		return spec, nil
	}
	return schema{}, errors.New("it has no version " + v1alpha1.GroupVersion.Version)
}

// gracefulShutdownSchema has the kubelet's own limits, since a kubelet does not start outside them.
func gracefulShutdownSchema(anyDuration schema) schema {
	duration := func(description, rule, message string) schema {
		d := *anyDuration.DeepCopy()
		d.Description = description
		d.XValidations = append(d.XValidations, clusterv1.ValidationRule{Rule: rule, Message: message})
		return d
	}
	return schema{
		Description: "gracefulShutdown makes the kubelet stop its pods in order when the machine shuts down. Changing it rolls the machines.",
		Type:        "object",
		Required:    []string{"period"},
		Properties: map[string]schema{
			"period": duration("period is how long the kubelet delays a shutdown.",
				"duration(self) >= duration('1s')", periodTooShort),
			"criticalPodsPeriod": duration("criticalPodsPeriod is the last part of period, which is kept for critical pods. 0s by default.",
				"duration(self) == duration('0s') || duration(self) >= duration('1s')", criticalTooShort),
		},
		XValidations: []clusterv1.ValidationRule{{
			Rule:      "!has(self.criticalPodsPeriod) || duration(self.criticalPodsPeriod) <= duration(self.period)",
			Message:   criticalTooLong,
			FieldPath: ".criticalPodsPeriod",
		}},
	}
}
