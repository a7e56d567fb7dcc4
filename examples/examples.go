// Package examples holds the example workflows that `reprise demo` applies.
package examples

import "embed"

// Files holds the YAML files of this folder. They need nothing but a shell.
//
//go:embed *.yaml
var Files embed.FS
