package plugin

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/klog/v2"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/plugin/view"
)

func (s *session) addAllNamespacesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&s.allNamespaces, "all-namespaces", "A", false, "Look in every namespace")
}

func (s *session) addSelectorFlag(cmd *cobra.Command, what string) {
	cmd.Flags().VarP(&parsedFlag{kind: "selector", parse: func(text string) (err error) {
		if s.selector, err = labels.Parse(text); err != nil {
			return err
		}
		// An unset shell variable must not select everything.
		return refuseIf(s.selector.Empty(), "must not be empty")
	}}, "selector", "l", "The "+what+" by their labels, in place of names")
}

func (s *session) addOutputFlag(cmd *cobra.Command) {
	cmd.Flags().VarP(&parsedFlag{kind: "format", parse: func(text string) (err error) {
		if s.format, s.layout.Wide = "", strings.EqualFold(text, "wide"); !s.layout.Wide {
			s.format, err = view.ParseFormat(text)
		}
		return err
	}}, "output", "o", "One of "+strings.Join(view.Formats, ", "))
	complete(cmd, "output", cobra.FixedCompletions(view.Formats, cobra.ShellCompDirectiveNoFileComp))
	cmd.Flags().BoolVar(&s.layout.NoHeaders, "no-headers", false, "Print the rows of tables without their headers")
}

// verbosityFlag is kubectl's -v. Without it the libraries log nothing.
func verbosityFlag() *parsedFlag {
	return &parsedFlag{kind: "level", parse: func(text string) error {
		level, err := parseNumber(text, 0, math.MaxInt32)
		if err != nil || level == 0 {
			return err
		}
		flags := flag.NewFlagSet("klog", flag.ContinueOnError)
		klog.InitFlags(flags)
		klog.ClearLogger()
		return flags.Set("v", text)
	}}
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
	f := &parsedFlag{kind: "duration", parse: func(text string) (err error) {
		*into, err = parseDuration(text)
		return err
	}}
	if *into != 0 {
		f.text = into.String()
	}
	return f
}

// textFlag refuses an empty value, which is an unset shell variable more often than a wish for the default.
func textFlag(into *string) *parsedFlag {
	return &parsedFlag{kind: "time", parse: func(text string) error {
		*into = text
		return refuseIf(text == "", "must not be empty")
	}}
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
