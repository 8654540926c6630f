package view

import "github.com/capi-drydock/drydock/internal/plugin/why"

// Chain writes an explanation as a tree, each step above its causes.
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

	trunk := indent + "   "
	if len(step.Causes) > 0 {
		trunk = indent + "│  "
	}
	for _, fix := range step.Fixes {
		if fix.Command == "" {
			t.spans(span{Normal, trunk + "→ " + fix.Description})
		} else {
			t.Suggest(trunk+"→ "+fix.Description, fix.Command)
		}
	}
	for i, cause := range step.Causes {
		if i == len(step.Causes)-1 {
			t.step(cause, indent+"└─ ", indent+"   ")
		} else {
			t.step(cause, indent+"├─ ", indent+"│  ")
		}
	}
}
