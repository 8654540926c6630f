package plugin

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/snapshot"
	"github.com/capi-drydock/drydock/internal/plugin/view"
)

func (s *session) addClusterFlag(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&s.cluster, "cluster", "c", "", "The Cluster, where the namespace has several and the other arguments do not tell")
	complete(cmd, "cluster", s.completeNames(snapshot.KindCluster))
}

func (s *session) addAllNamespacesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&s.allNamespaces, "all-namespaces", "A", false, "Look in every namespace")
}

func (s *session) addOutputFlag(cmd *cobra.Command) {
	addChoice(cmd, &s.format, "output", "o", "Output format", view.JSON, view.YAML)
}

// parsedFlag is a flag that is checked as it is read, so that its error names the flag and the value.
type parsedFlag struct {
	kind, text string
	parse      func(string) error
}

func (f *parsedFlag) String() string { return f.text }
func (f *parsedFlag) Type() string   { return f.kind }
func (f *parsedFlag) Set(text string) error {
	f.text = text
	return f.parse(text)
}

// addChoice adds a flag that takes one of some words, in any case.
func addChoice[T ~string](cmd *cobra.Command, into *T, name, shorthand, usage string, choices ...T) {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	cmd.Flags().VarP(&parsedFlag{kind: strings.Join(words, "|"), parse: func(text string) error {
		for _, choice := range choices {
			if strings.EqualFold(text, string(choice)) {
				*into = choice
				return nil
			}
		}
		return fmt.Errorf("must be one of %s", strings.Join(words, ", "))
	}}, name, shorthand, usage)
	complete(cmd, name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

func parseDuration(text string) (time.Duration, error) {
	// kubectl takes a bare 0 too, as ParseDuration does.
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, errors.New("must be a duration such as 90s, 30m or 48h")
	}
	return d, nil
}

func durationFlag(into *time.Duration) *parsedFlag {
	flag := &parsedFlag{kind: "duration", parse: func(text string) (err error) {
		*into, err = parseDuration(text)
		return err
	}}
	if *into != 0 {
		flag.text = into.String()
	}
	return flag
}

func specDurationFlag(into *v1alpha1.Duration) *parsedFlag {
	return &parsedFlag{kind: "duration", parse: func(text string) error {
		d, err := parseDuration(text)
		*into = v1alpha1.NewDuration(d)
		return err
	}}
}

// parseNumber reads a whole number from low to high.
func parseNumber(text string, low, high int32) (int32, error) {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || int32(n) < low || int32(n) > high {
		return 0, fmt.Errorf("must be a number from %d to %d", low, high)
	}
	return int32(n), nil
}

func limitFlag(into **intstr.IntOrString) *parsedFlag {
	return &parsedFlag{kind: "N|N%", parse: func(text string) error {
		if digits, isPercentage := strings.CutSuffix(text, "%"); isPercentage {
			n, err := parseNumber(digits, 0, 100)
			*into = new(intstr.FromString(fmt.Sprintf("%d%%", n)))
			return err
		}
		n, err := parseNumber(text, 0, v1alpha1.MaxNodes)
		*into = new(intstr.FromInt32(n))
		return err
	}}
}
