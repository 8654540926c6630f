package chaos

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/proxy"
)

func TestARestartExcusesOnlyTheRequestsThatMetIt(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	r := &restarts{all: []restart{
		{server: lab.ManagementAPIServer, began: at(10), ended: at(20)},
		{server: lab.WorkloadAPIServer, began: at(30), ended: at(40)},
	}}
	for _, tt := range []struct {
		name           string
		sent, answered int64
		want           bool
	}{
		{"before it", 8, 9, false},
		{"delayed into it", 9, 11, true},
		{"within it", 12, 13, true},
		{"answered after it", 19, 21, true},
		{"after it", 21, 22, false},
		{"during the other server's", 31, 32, false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			request := proxy.Request{Time: at(tt.sent), AnsweredAt: at(tt.answered)}
			NewWithT(t).Expect(r.during(lab.ManagementAPIServer, request)).To(Equal(tt.want))
		})
	}
}
