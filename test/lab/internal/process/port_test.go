package process_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-drydock/drydock/test/lab/internal/process"
)

func TestNoOtherProcessGetsAPortWhoseOwnerIsDown(t *testing.T) {
	const reportTo = "DRYDOCK_TEST_PORTS_FILE"
	g := NewWithT(t)
	// By chance alone, two processes would share 18 of these.
	ports := make([]int, 600)
	for i := range ports {
		g.Expect(process.FreePorts(&ports[i])).To(Succeed())
	}
	if file := os.Getenv(reportTo); file != "" {
		data, err := json.Marshal(ports)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(os.WriteFile(file, data, 0o600)).To(Succeed())
		return
	}

	file := filepath.Join(t.TempDir(), "ports")
	other := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	other.Env = append(os.Environ(), reportTo+"="+file)
	output, err := other.CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), "%s", output)
	data, err := os.ReadFile(file)
	g.Expect(err).NotTo(HaveOccurred())
	var others []int
	g.Expect(json.Unmarshal(data, &others)).To(Succeed())
	g.Expect(sets.New(ports...).Insert(others...).Len()).To(Equal(2 * len(ports)))
}
