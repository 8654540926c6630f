package boot

import (
	"testing"

	. "github.com/onsi/gomega"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	"sigs.k8s.io/cluster-api/bootstrap/kubeadm/pkg/cloudinit"
)

func TestParseCloudConfig(t *testing.T) {
	for name, tc := range map[string]struct {
		input   cloudinit.BaseUserData
		refusal string
	}{
		"a worker":     {},
		"users":        {cloudinit.BaseUserData{Users: []bootstrapv1.User{{Name: "ops"}}}, `unknown field "users"`},
		"an encoding":  {cloudinit.BaseUserData{AdditionalFiles: []bootstrapv1.File{{Path: "/a", Encoding: bootstrapv1.Base64}}}, `unknown field "encoding"`},
		"a file owner": {cloudinit.BaseUserData{AdditionalFiles: []bootstrapv1.File{{Path: "/a", Owner: "ops:ops"}}}, "/a is to belong to ops:ops"},
		"a template":   {cloudinit.BaseUserData{PreKubeadmCommands: []string{"echo {{ v1.region }}"}}, "Jinja"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			data, err := cloudinit.NewNode(&cloudinit.NodeInput{BaseUserData: tc.input, JoinConfiguration: "kind: JoinConfiguration"})
			g.Expect(err).NotTo(HaveOccurred())
			config, err := ParseCloudConfig(data)
			if tc.refusal != "" {
				g.Expect(err).To(MatchError(ContainSubstring(tc.refusal)))
				return
			}
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(config.Commands).To(ConsistOf(HavePrefix("kubeadm join")))
			g.Expect(config.Files).To(ContainElement(HaveField("Content", ContainSubstring("kind: JoinConfiguration"))))
		})
	}
}
