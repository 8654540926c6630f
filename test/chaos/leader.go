package chaos

import (
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"time"

	"github.com/capi-drydock/drydock/test/lab"
)

var leads = regexp.MustCompile(`(?m)^leader_election_master_status\{.*\} 1$`)

// Leader returns the one of those replicas that takes itself for the leader. It fails if none does, or two.
func Leader(ctx context.Context, replicas ...*lab.Replica) (*lab.Replica, error) {
	var found []*lab.Replica
	for _, r := range replicas {
		// One that does not answer is down or frozen, and leads nothing.
		if metrics, err := scrape(ctx, r); err == nil && leads.Match(metrics) {
			found = append(found, r)
		}
	}
	if len(found) != 1 {
		return nil, errors.New("there is not exactly one leader")
	}
	return found[0], nil
}

func scrape(ctx context.Context, r *lab.Replica) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.DiagnosticsURL+"/metrics", http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := r.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	metrics, err := io.ReadAll(response.Body)
	return metrics, errors.Join(err, response.Body.Close())
}
