package checks

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

const queryPath = "/api/v1/namespaces/monitoring/services/prometheus:9090/proxy/api/v1/query"

var firing = v1alpha1.Check{Prometheus: &v1alpha1.PrometheusCheck{
	Service: v1alpha1.ServiceReference{Namespace: "monitoring", Name: "prometheus", Port: 9090}, Query: `ALERTS{path="/../x?a&b#c"}`,
}}

func vector(metrics ...string) string {
	samples := make([]string, len(metrics))
	for i, metric := range metrics {
		samples[i] = `{"metric": ` + metric + `, "value": [1, "1"]}`
	}
	return `{"status": "success", "data": {"resultType": "vector", "result": [` + strings.Join(samples, ",") + `]}}`
}

func answer(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/api/v1/secrets")
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

func TestPrometheus(t *testing.T) {
	for name, tc := range map[string]struct {
		code int
		body string
		want OmegaMatcher
	}{
		"no series":     {200, vector(), Equal(passed())},
		"series":        {200, vector(`{"__name__": "up", "job": "b"}`, `{"__name__": "up", "job": "a"}`), Equal(failed(`The query returns 2 series: up{job="a"}, up{job="b"}`))},
		"a long series": {200, vector(`{"a": "\u001b` + strings.Repeat("x", 5000) + `"}`), be(isFailed, `{a="\x1bxxx`, "...")},
		"a range":       {200, `{"status": "success", "data": {"resultType": "matrix", "result": [{"metric": {"job": "a"}, "values": [[1, "1"]]}]}}`, be(isFailed, `job="a"`)},
		"a scalar":      {200, `{"status": "success", "data": {"resultType": "scalar", "result": [1, "0"]}}`, be(isUnknown, "single value")},
		"a string":      {200, `{"status": "success", "data": {"resultType": "string", "result": [1, "a"]}}`, be(isUnknown, "single value")},
		"too many":      {200, vector(strings.Fields(strings.Repeat("{} ", maxSeries+1))...), be(isUnknown, "more than 1000 series")},
		"a warning":     {200, `{"status": "success", "warnings": ["store down"], "data": {"resultType": "vector", "result": []}}`, be(isUnknown, "incomplete: store down")},
		"a bad query":   {400, `{"status": "error", "errorType": "bad_data", "error": "1:7: parse error"}`, be(isUnknown, "query is not valid: 1:7: parse error")},
		"an error":      {422, `{"status": "error", "errorType": "execution", "error": "too many samples"}`, be(isUnknown, "too many samples")},
		"a timeout":     {503, `{"status": "error", "errorType": "timeout", "error": "query timed out"}`, be(isUnknown, "more than 8s")},
		"down":          {503, `{"kind": "Status", "message": "read tcp 10.0.0.1:53211->10.0.0.2:9090: reset"}`, be(isUnknown, "monitoring/prometheus:9090", "read tcp 10.0.0.2:9090: reset")},
		"no Service":    {404, `{"kind": "Status", "reason": "NotFound", "message": "services not found"}`, be(isUnknown, "not found, or it has no endpoints")},
		"a login":       {401, "private", be(isUnknown, "HTTP status 401")},
		"a page":        {200, "<html>private</html>", be(isUnknown, "not that of a Prometheus")},
		"other JSON":    {200, `{"data": {"resultType": "private"}}`, be(isUnknown, "not that of a Prometheus")},
		"empty JSON":    {200, `{}`, be(isUnknown, "not that of a Prometheus")},
		"no content":    {204, "", be(isUnknown, "not that of a Prometheus")},
		"a null series": {200, `{"status": "success", "data": {"resultType": "vector", "result": [null]}}`, be(isUnknown)},
		"a redirect":    {307, "", be(isUnknown, "not that of a Prometheus")},
	} {
		t.Run(name, func(t *testing.T) {
			g, s, queries := NewWithT(t), newServer(t), make(chan string, 10)
			s.service = func(w http.ResponseWriter, r *http.Request) {
				queries <- r.FormValue("query")
				answer(tc.code, tc.body)(w, r)
			}
			found := s.evaluate(t, firing)
			g.Expect(found).To(tc.want)
			g.Expect(found.message).NotTo(ContainSubstring("private"))
			g.Expect(s.requested()).To(ConsistOf(queryPath))
			g.Expect(queries).To(Receive(Equal(firing.Prometheus.Query)))
		})
	}
}

func TestAMillionSeriesAreNotRead(t *testing.T) {
	g, s := NewWithT(t), newServer(t)
	var sent atomic.Int32
	s.service = func(w http.ResponseWriter, _ *http.Request) {
		_, err := io.WriteString(w, `{"status": "success", "data": {"resultType": "vector", "result": [`)
		for err == nil && sent.Load() < 1_000_000 {
			_, err = fmt.Fprintf(w, `{"metric": {"__name__": "http_requests_total", "pod": "web-%d"}, "value": [1, "1"]},`, sent.Add(1))
		}
	}
	g.Expect(s.evaluate(t, firing)).To(be(isUnknown, "more than 1000 series"))
	g.Expect(sent.Load()).To(BeNumerically("<", 500_000))
}

func TestAPrometheusThatNeverAnswers(t *testing.T) {
	s := newServer(t)
	s.service = func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	NewWithT(t).Expect(s.evaluator(Check{Check: firing})(ctx, state.Baseline{})).To(be(isUnknown, "no answer came in time"))
}
