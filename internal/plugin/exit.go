package plugin

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
)

// The exit codes, which scripts rely on.
const (
	exitOK          = 0
	exitFailed      = 1
	exitUsage       = 2
	exitBlocked     = 3
	exitCancelled   = 4
	exitNoAnswer    = 5
	exitInterrupted = 130
)

// exitError is an error with its exit code, and the commands that could follow it.
type exitError struct {
	error
	code int
	next []suggestion
}

type suggestion struct{ purpose, command string }

func (e *exitError) Unwrap() error { return e.error }

func exitf(code int, format string, args ...any) *exitError {
	return &exitError{error: fmt.Errorf(format, args...), code: code}
}

func (e *exitError) suggest(purpose, command string) *exitError {
	e.next = append(e.next, suggestion{purpose, command})
	return e
}

// classify gives any error its exit code. One from before the command ran is about the command line.
func classify(ctx context.Context, err error, ran bool) *exitError {
	var exit *exitError
	switch {
	case errors.As(err, &exit):
		return exit
	case ctx.Err() != nil:
		return exitf(exitInterrupted, "interrupted")
	case !ran:
		return exitf(exitUsage, "%w", err)
	case meta.IsNoMatchError(err):
		return exitf(exitFailed, "this is not a management cluster with Cluster API and drydock installed (check --context): %w", err)
	}
	return exitf(exitFailed, "%w", err)
}
