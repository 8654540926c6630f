package checks

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/text"
)

const (
	// maxMessage is the bound of a CheckStatus's message.
	maxMessage = 1024
	// maxNamed is how many objects or series a message names.
	maxNamed = 5
)

// outcome is what one evaluation has found.
type outcome struct {
	result  v1alpha1.CheckResult
	message string
}

func passed() outcome { return outcome{result: v1alpha1.CheckPassed} }

func failed(format string, args ...any) outcome {
	return outcome{v1alpha1.CheckFailed, text.Clip(fmt.Sprintf(format, args...), maxMessage)}
}

func unknown(format string, args ...any) outcome {
	return outcome{v1alpha1.CheckUnknown, text.Clip(fmt.Sprintf(format, args...), maxMessage)}
}

// localPort is the part of a network error that differs at each attempt.
var localPort = regexp.MustCompile(`\S+:\d+->`)

// cause words an error so that it reads the same for as long as the fault lasts.
func cause(err error) string {
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() || errors.Is(err, context.DeadlineExceeded) {
		return "no answer came in time"
	}
	// The URL has the token of a list's page.
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	return localPort.ReplaceAllString(err.Error(), "")
}
