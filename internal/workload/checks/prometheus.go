package checks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	promapi "github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

const (
	// maxSeries is how many series a query may return. maxAnswerBytes is for a Prometheus that ignores that.
	maxSeries      = 1000
	maxAnswerBytes = 2 << 20
	// queryTimeout has Prometheus give up before drydock does.
	queryTimeout = requestTimeout - 2*time.Second
)

// prometheus evaluates a PrometheusCheck that is valid.
type prometheus struct {
	api   clients
	check v1alpha1.PrometheusCheck
}

func (p prometheus) evaluate(ctx context.Context, _ state.Baseline) outcome {
	service := fmt.Sprintf("%s/%s:%d", p.check.Service.Namespace, p.check.Service.Name, p.check.Service.Port)
	value, warnings, err := p.query(ctx)
	series, isSeries := seriesOf(value)
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge || len(series) > maxSeries:
		return unknown("The query returns more than %d series or %d MiB; narrow it, or aggregate with count by (...)", maxSeries, maxAnswerBytes>>20)
	// The client cannot decode a string, and says so only in words.
	case err == nil && !isSeries, err != nil && strings.Contains(err.Error(), `unexpected value type "string"`):
		return unknown("The query returns a single value and not series; write it like an alerting rule, such as up == 0")
	case err != nil:
		return unknown("Prometheus at Service %s gives no result: %s", service, queryFailure(err))
	case len(warnings) > 0:
		return unknown("Prometheus at Service %s warns, so its result may be incomplete: %s", service, localPort.ReplaceAllString(slices.Min(warnings), ""))
	case len(series) > 0:
		slices.Sort(series)
		return failed("The query returns %d series: %s", len(series), text.List(series, maxNamed))
	}
	return passed()
}

func (p prometheus) query(ctx context.Context) (model.Value, promv1.Warnings, error) {
	server, _, err := rest.DefaultServerUrlFor(p.api.config)
	if err != nil {
		return nil, nil, err
	}
	service := p.check.Service
	proxy := server.JoinPath("api/v1/namespaces", service.Namespace, "services", fmt.Sprintf("%s:%d", service.Name, service.Port), "proxy")
	client, err := promapi.NewClient(promapi.Config{Address: proxy.String(), Client: limitedClient(p.api.http.Transport, maxAnswerBytes)})
	if err != nil {
		return nil, nil, err
	}
	// Without a time, Prometheus goes by its own clock.
	return promv1.NewAPI(client).Query(ctx, p.check.Query, time.Time{}, promv1.WithTimeout(queryTimeout), promv1.WithLimit(maxSeries+1))
}

// seriesOf names the series of a result by their labels, and reports whether it consists of series.
func seriesOf(value model.Value) ([]string, bool) {
	var names []string
	switch value := value.(type) {
	case model.Vector:
		for _, sample := range value {
			if sample == nil {
				return nil, false
			}
			names = append(names, seriesName(sample.Metric))
		}
	case model.Matrix:
		for _, stream := range value {
			if stream == nil {
				return nil, false
			}
			names = append(names, seriesName(stream.Metric))
		}
	default:
		return nil, false
	}
	return names, true
}

func seriesName(metric model.Metric) string { return text.Clip(metric.String(), 180) }

// queryFailure says why a query has failed. The Service may be anything at all, so it quotes only the errors of
// Prometheus and of the API server.
func queryFailure(err error) string {
	const notPrometheus = "the answer is not that of a Prometheus; check the Service and its port"
	answer, ok := errors.AsType[*promv1.Error](err)
	switch {
	case !ok && isTransportError(err):
		return cause(err)
	case !ok || answer.Type == promv1.ErrBadResponse:
		return notPrometheus
	case answer.Type == promv1.ErrBadData:
		return "the query is not valid: " + answer.Msg
	case answer.Type != promv1.ErrClient && answer.Type != promv1.ErrServer:
		return localPort.ReplaceAllString(answer.Msg, "")
	}
	var status metav1.Status
	if json.Unmarshal([]byte(answer.Detail), &status) == nil && status.Kind == "Status" {
		// The API server answers so for a Service without a selector and without endpoints, too.
		if status.Reason == metav1.StatusReasonNotFound {
			return status.Message + ", or it has no endpoints"
		}
		return localPort.ReplaceAllString(status.Message, "")
	}
	// The client does not read the body of a 503, which is how Prometheus tells of a timeout.
	var failure struct {
		ErrorType promv1.ErrorType `json:"errorType"`
	}
	if json.Unmarshal([]byte(answer.Detail), &failure) == nil && failure.ErrorType == promv1.ErrTimeout {
		return fmt.Sprintf("the query takes more than %s", queryTimeout)
	}
	return "it answers with HTTP status " + answer.Msg[strings.LastIndex(answer.Msg, " ")+1:]
}

func isTransportError(err error) bool {
	_, ok := errors.AsType[net.Error](err)
	return ok || errors.Is(err, io.ErrUnexpectedEOF)
}
