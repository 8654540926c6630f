package manual_test

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/test/manual"
)

// published is where the checkout's files are on the web.
const published = "https://github.com/capi-drydock/drydock/blob/main"

var checkout = os.DirFS("../..")

// readPages returns the Markdown pages by path.
func readPages(g Gomega, files fs.FS) map[string]manual.Page {
	pages := map[string]manual.Page{}
	g.Expect(fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "bin", "dist", "_artifacts"}, name) {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ".md" {
			return err
		}
		source, err := fs.ReadFile(files, name)
		pages[name] = manual.Parse(source)
		return err
	})).To(Succeed())
	return pages
}

// follow says what is wrong with a link on a page. It does not follow one that leaves the project.
func follow(files fs.FS, pages map[string]manual.Page, from, link string) error {
	target, err := url.Parse(strings.TrimPrefix(link, published))
	if err != nil || target.IsAbs() {
		return err
	}
	file := strings.Trim((&url.URL{Path: "/" + from}).ResolveReference(target).Path, "/")
	if _, err := fs.Stat(files, file); err != nil {
		return err
	}
	if target.Fragment != "" && !slices.Contains(pages[file].Anchors, target.Fragment) {
		return fmt.Errorf("%s has no section %s", file, target.Fragment)
	}
	return nil
}

func brokenLinks(g Gomega, files fs.FS) (broken []string) {
	pages := readPages(g, files)
	for name, page := range pages {
		for _, link := range page.Links {
			if err := follow(files, pages, name, link); err != nil {
				broken = append(broken, fmt.Sprintf("%s: %s: %v", name, link, err))
			}
		}
	}
	slices.Sort(broken)
	return broken
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	g := NewWithT(t)
	g.Expect(strings.Join(brokenLinks(g, checkout), "\n")).To(BeEmpty())
}

func TestBrokenLinksAreFound(t *testing.T) {
	g := NewWithT(t)
	g.Expect(brokenLinks(g, fstest.MapFS{
		"README.md": {Data: []byte("# `a.b/C_d`, twice\n# `a.b/C_d`, twice\n```sh\n# comment\n[code](nowhere.md)\n```\n")},
		"docs/a.md": {Data: []byte(`# Here
[1](#here) [2](../README.md#abc_d-twice-1) [3](../docs) [4](https://example.com/x#y) [5](` + published + `/docs/a.md#here)

| broken |
|---|
| [1](#there) [2](../README.md#comment) ![3](b.png) [4](README.md) [5](` + published + `/docs/a.md#gone) |
`)},
	})).To(ConsistOf(ContainSubstring("#there"), ContainSubstring("#comment"), ContainSubstring("b.png"), ContainSubstring("docs/README.md"), ContainSubstring("#gone")))
}

func TestEveryPageIsInTheREADME(t *testing.T) {
	g := NewWithT(t)
	pages := readPages(g, checkout)
	g.Expect(pages).To(HaveKey("docs/tutorial.md"))
	for name := range pages {
		if strings.HasPrefix(name, "docs/") {
			g.Expect(pages["README.md"].Links).To(ContainElement(name))
		}
	}
}

func TestEveryAlertLinksToItsSectionOfTheRunbook(t *testing.T) {
	g := NewWithT(t)
	source, err := fs.ReadFile(checkout, "config/monitoring/alerts.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert       string
				Annotations map[string]string
			}
		}
	}
	g.Expect(yaml.Unmarshal(source, &file)).To(Succeed())
	g.Expect(file.Groups).To(ConsistOf(HaveField("Rules", Not(BeEmpty()))))
	pages := readPages(g, checkout)
	for _, rule := range file.Groups[0].Rules {
		link := rule.Annotations["runbook_url"]
		g.Expect(link).To(And(HavePrefix(published), HaveSuffix("#"+strings.ToLower(rule.Alert))))
		g.Expect(follow(checkout, pages, "", link)).To(Succeed())
	}
}
