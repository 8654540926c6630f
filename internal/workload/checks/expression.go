package checks

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/utils/lru"

	"github.com/capi-drydock/drydock/internal/text"
)

// celEnvironment has the functions of a CRD's validation rules, and their cost limit for one evaluation.
var celEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()).StoredExpressionsEnv().Extend(cel.Variable("self", cel.DynType))
})

// compilations has a compilation for each of the expressions that were used last.
var compilations = lru.New(1024)

type compilation struct {
	expression expression
	err        error
}

// expression is a compiled CEL expression about one object.
type expression struct {
	source  string
	program cel.Program
}

func compile(source string) (expression, error) {
	cached, _ := compilations.Get(source)
	c, ok := cached.(compilation)
	if !ok {
		c.expression.source = source
		c.expression.program, c.err = newProgram(source)
		compilations.Add(source, c)
	}
	return c.expression, c.err
}

func newProgram(source string) (cel.Program, error) {
	env, err := celEnvironment()
	if err != nil {
		return nil, fmt.Errorf("cannot be compiled: %w", err)
	}
	ast, issues := env.Compile(source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("does not compile: line %d, column %d: %s", max(first.Location.Line(), 1), max(first.Location.Column(), 0)+1, text.Clip(first.Message, 256))
	}
	if result := ast.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("gives a value of type %s, and must give true or false", result)
	}
	program, err := env.Program(ast, cel.InterruptCheckFrequency(celconfig.CheckFrequency))
	if err != nil {
		return nil, fmt.Errorf("does not compile: %s", text.Clip(err.Error(), 256))
	}
	return program, nil
}

// holds reports whether the expression is true of an object, and what it cost to find out. Its error quotes
// nothing of the object.
func (e expression) holds(ctx context.Context, object *unstructured.Unstructured) (holds bool, cost uint64, err error) {
	value, details, err := e.program.ContextEval(ctx, map[string]any{"self": object.Object})
	if details != nil && details.ActualCost() != nil {
		cost = *details.ActualCost()
	}
	if err != nil {
		return false, cost, e.redact(err)
	}
	holds, ok := value.Value().(bool)
	if !ok {
		return false, cost, errors.New("it gives neither true nor false")
	}
	return holds, cost, nil
}

// redact replaces an error of CEL's, which can quote any value, and has no type to tell its cause.
func (e expression) redact(err error) error {
	if cancelled, ok := errors.AsType[interpreter.EvalCancelledError](err); ok && cancelled.Cause == interpreter.CostLimitExceeded {
		return errors.New("it exceeds the cost limit; use fewer nested loops")
	}
	switch key, missing := strings.CutPrefix(err.Error(), "no such key: "); {
	case missing && strings.Contains(e.source, key):
		return fmt.Errorf("it has no field %s; correct the name, or test for it with has()", text.Clip(key, 64))
	case missing:
		return errors.New("a key that it looks up is missing")
	case strings.HasPrefix(err.Error(), "no such overload"):
		return errors.New("a field has another type than its operator or function takes")
	default:
		return errors.New("a value does not suit its function, conversion or index")
	}
}
