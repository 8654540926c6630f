package view

import (
	"slices"
	"strings"

	"github.com/capi-drydock/drydock/internal/plugin/why"
)

// Chains are the explanations of several things.
type Chains struct {
	Items []why.Step `json:"items"`
}

// Names returns everything that the explanations are about.
func (c Chains) Names() Names {
	var names Names
	for _, step := range c.Items {
		if step.Name != "" {
			names = append(names, strings.ToLower(step.Kind)+"/"+step.Name)
		}
		names = append(names, Chains{step.Causes}.Names()...)
	}
	return distinct(names)
}

func distinct[S ~[]string](items S) S {
	var first S
	for _, item := range items {
		if !slices.Contains(first, item) {
			first = append(first, item)
		}
	}
	return first
}

// Chains writes explanations, with an empty line between them.
func (t *Terminal) Chains(chains Chains) {
	for i, step := range chains.Items {
		if i > 0 {
			t.spans()
		}
		t.Chain(step)
	}
}

// Chain writes an explanation as a tree. Below each step are its causes, and then the ways to go on in spite
// of them, so that the way out which costs least comes first.
func (t *Terminal) Chain(step why.Step) { t.step(step, "", "") }

func (t *Terminal) step(step why.Step, branch, indent string) {
	subject := step.Kind
	if step.Name != "" {
		subject += " " + step.Name
	}
	if subject != "" {
		subject += ": "
	}
	t.spans(span{Normal, branch}, span{Strong, subject}, span{Normal, step.Message})

	for i, cause := range step.Causes {
		fork, below := forkAt(indent, i == len(step.Causes)-1 && len(step.Fixes) == 0)
		t.step(cause, fork+"─ ", below)
	}
	for i, fix := range step.Fixes {
		fork, below := forkAt(indent, i == len(step.Fixes)-1)
		if fix.Command == "" {
			t.spans(span{Normal, fork + "→ " + fix.Description})
		} else {
			t.Suggest(fork+"→ "+fix.Description, fix.Command)
		}
		if fix.Cost != "" {
			t.spans(span{Normal, below}, span{Warning, "cost: " + fix.Cost})
		}
	}
}

// Fix writes a way out on its own.
func (t *Terminal) Fix(fix why.Fix) {
	t.Suggest(strings.ToUpper(fix.Description[:1])+fix.Description[1:], fix.Command)
	if fix.Cost != "" {
		t.Linef(Warning, "  cost: %s", fix.Cost)
	}
}

// forkAt returns what begins a branch of the tree, and what begins the lines below it.
func forkAt(indent string, last bool) (fork, below string) {
	if last {
		return indent + "└", indent + "   "
	}
	return indent + "├", indent + "│  "
}
