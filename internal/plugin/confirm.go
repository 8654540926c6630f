package plugin

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/cli-runtime/pkg/printers"
)

// confirm asks the person at the terminal, and fails unless the answer is yes. A script is not asked.
func (s *session) confirm(ctx context.Context, question string) error {
	if !printers.IsTerminal(s.in) {
		return nil
	}
	s.errOut.Prompt(question + " [y/N]")
	// A read from a terminal cannot be interrupted.
	answers := make(chan string, 1)
	go func() {
		var answer string
		if _, err := fmt.Fscanln(s.in, &answer); err != nil {
			answer = ""
		}
		answers <- strings.ToLower(answer)
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case answer := <-answers:
		return refuseIf(answer != "y" && answer != "yes", "nothing was changed")
	}
}
