package doctor

import (
	"cmp"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// program is one container of a Deployment.
type program struct {
	deployment *appsv1.Deployment
	image      string
	words      []string
}

// programs returns the containers that match.
func programs(deployments []appsv1.Deployment, matches func(*appsv1.Deployment, *corev1.Container) bool) []program {
	var found []program
	for i := range deployments {
		for _, c := range deployments[i].Spec.Template.Spec.Containers {
			if matches(&deployments[i], &c) {
				// The flags may be inside a command for a shell.
				found = append(found, program{&deployments[i], c.Image, strings.Fields(strings.Join(slices.Concat(c.Command, c.Args), " "))})
			}
		}
	}
	return found
}

func (p program) String() string {
	return "Deployment " + p.deployment.Namespace + "/" + p.deployment.Name
}

// flags returns each value of a flag that can be repeated.
func (p program) flags(name string) []string {
	var values []string
	for i, word := range p.words {
		switch flag, value, joined := strings.Cut(word, "="); {
		case flag != "--"+name:
		case joined:
			values = append(values, strings.Trim(value, `"'`))
		case i+1 < len(p.words):
			values = append(values, strings.Trim(p.words[i+1], `"'`))
		}
	}
	return values
}

// flag returns the value of a flag, or "". A variable for the pod's own namespace is filled in.
func (p program) flag(name string) string {
	values := p.flags(name)
	if len(values) == 0 {
		return ""
	}
	return strings.ReplaceAll(values[len(values)-1], "$(POD_NAMESPACE)", p.deployment.Namespace)
}

// isOn reports whether a boolean flag is set.
func (p program) isOn(name string) bool {
	return slices.Contains(p.words, "--"+name) || p.flag(name) == "true"
}

// tag returns the tag of the image, or "".
func (p program) tag() string {
	name, _, _ := strings.Cut(p.image, "@")
	_, tag, _ := strings.Cut(path.Base(name), ":")
	return tag
}

func (p program) serviceAccount() string {
	return cmp.Or(p.deployment.Spec.Template.Spec.ServiceAccountName, "default")
}
