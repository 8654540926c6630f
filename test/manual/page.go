// Package manual reads the project's Markdown pages for tests. Its own tests check their links and the plugin's
// commands in them; test/e2e applies their manifests and runs the tutorial.
package manual

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// Page is what tests need of a Markdown page.
type Page struct {
	// Anchors are those that GitHub gives the headings.
	Anchors []string
	// Links are the destinations of the links and images.
	Links []string
	// Spans are the pieces of inline code.
	Spans  []string
	Blocks []Block
}

// Block is a fenced block of code.
type Block struct {
	// Section is the anchor of the last heading before it.
	Section  string
	Language string
	Text     string
}

// Parse reads a page as GitHub does.
func Parse(source []byte) Page {
	var page Page
	var section string
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	walk(document, func(node ast.Node) {
		switch node := node.(type) {
		case *ast.Heading:
			section = anchor(plainText(node, source), page.Anchors)
			page.Anchors = append(page.Anchors, section)
		case *ast.Link:
			page.Links = append(page.Links, string(node.Destination))
		case *ast.Image:
			page.Links = append(page.Links, string(node.Destination))
		case *ast.CodeSpan:
			page.Spans = append(page.Spans, plainText(node, source))
		case *ast.FencedCodeBlock:
			page.Blocks = append(page.Blocks, Block{Section: section, Language: string(node.Language(source)), Text: string(node.Lines().Value(source))})
		}
	})
	return page
}

func walk(node ast.Node, visit func(ast.Node)) {
	visit(node)
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		walk(child, visit)
	}
}

func plainText(node ast.Node, source []byte) string {
	var plain strings.Builder
	walk(node, func(node ast.Node) {
		if t, ok := node.(*ast.Text); ok {
			plain.Write(t.Value(source))
		}
	})
	return plain.String()
}

// anchor follows GitHub's rule. goldmark's own differs for underscores and for letters outside ASCII.
func anchor(heading string, taken []string) string {
	base := strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		default:
			return -1
		}
	}, heading)
	name := base
	for i := 1; slices.Contains(taken, name); i++ {
		name = fmt.Sprint(base, "-", i)
	}
	return name
}
