// Package hint spells the commands that the plugin suggests, so that they can be pasted: each reaches
// the same management cluster and namespace as the command that printed it, and no name can add words to it.
package hint

import (
	"regexp"
	"slices"
	"strings"
)

// Commands spells commands for one namespace.
type Commands struct {
	Namespace string
	// Connection is the flags that chose the management cluster, such as --context.
	Connection []string
}

// In returns the same Commands for another namespace.
func (c Commands) In(namespace string) Commands {
	c.Namespace = namespace
	return c
}

// Drydock returns a command of the plugin.
func (c Commands) Drydock(args ...string) string {
	return c.Kubectl(append([]string{"drydock"}, args...)...)
}

// Patch returns the command that applies a JSON merge patch.
func (c Commands) Patch(resource, name, patch string) string {
	return c.Kubectl("patch", resource, name, "--type=merge", "-p", patch)
}

// Kubectl returns a command of kubectl.
func (c Commands) Kubectl(args ...string) string {
	words := slices.Concat([]string{"kubectl"}, args)
	if c.Namespace != "" {
		words = append(words, "-n", c.Namespace)
	}
	return quote(append(words, c.Connection...))
}

// Workload returns a command of kubectl for a workload cluster. Its namespace is among args.
func (c Commands) Workload(cluster string, args ...string) string {
	return c.Drydock("workload", cluster) + " -- " + quote(slices.Clone(args))
}

func quote(words []string) string {
	for i, word := range words {
		if !bare.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// bare matches the words that a shell leaves alone.
var bare = regexp.MustCompile(`^[-\w@%+=:,./]+$`)
