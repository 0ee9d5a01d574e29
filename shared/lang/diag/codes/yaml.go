package codes

import "github.com/gha-project/gha/shared/lang/diag"

// Codes for files that cannot be read as YAML.
var (
	Unreadable = diag.Code{
		ID: "unreadable", Class: diag.Unavailable, Title: "A workflow path that cannot be read",
		Help: "Check that the path exists and is readable. A repository without workflows has nothing to run or migrate.",
	}
	EmptyFile = diag.Code{
		ID: "empty-file", Class: diag.Invalid, Title: "An empty file",
		Help: "The file has no YAML document. Add the missing content, or delete the file.",
	}
	FileTooLarge = diag.Code{
		ID: "file-too-large", Class: diag.Invalid, Title: "A file that exceeds a size limit",
		Help: "The file has too many bytes or values, counting expanded aliases. Split it, or move long scripts into their own files.",
	}
	TooDeep = diag.Code{
		ID: "too-deep", Class: diag.Invalid, Title: "YAML that is nested too deeply",
		Help: "Reduce the nesting of mappings and sequences to the limit in the message.",
	}
	TooManyErrors = diag.Code{
		ID: "too-many-errors", Class: diag.Invalid, Title: "Too many errors in one file",
		Help: "The parser stopped at its error limit. Fix the reported errors, then check the file again.",
	}
	YAMLSyntax = diag.Code{
		ID: "yaml-syntax", Class: diag.Invalid, Title: "Invalid YAML",
		Help: "The file must be one well-formed YAML document. Fix the syntax or encoding at the reported position.",
	}
	YAMLTab = diag.Code{
		ID: "yaml-tab", Class: diag.Invalid, Title: "A tab in YAML indentation",
		Help: "Indent the line with spaces.",
	}
	YAMLTag = diag.Code{
		ID: "yaml-tag", Class: diag.Invalid, Title: "An invalid YAML tag",
		Help: "Only the core tags, such as !!str and !!int, are supported, and the value must match its tag. Remove the tag or change the value.",
	}
	YAMLAnchor = diag.Code{
		ID: "yaml-anchor", Class: diag.Invalid, Title: "An invalid YAML anchor or alias",
		Help: "Action metadata cannot use anchors, and an alias cannot be inside its own anchor. Write the value in full.",
	}
	MergeKey = diag.Code{
		ID: "merge-key", Class: diag.Invalid, Title: "A YAML merge key",
		Help: "GitHub does not support the << key. Repeat the entries, or alias the whole mapping.",
	}
)

func listYAMLCodes() []diag.Code {
	return []diag.Code{
		Unreadable, EmptyFile, FileTooLarge, TooDeep, TooManyErrors, YAMLSyntax,
		YAMLTab, YAMLTag, YAMLAnchor, MergeKey,
	}
}
