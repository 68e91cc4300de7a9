"""The table of languages: each one's grammar, and a tree-sitter query for its definitions and imports.

A pattern captures `@name` with the definition under its kind (`@class`, `@function`, ...), or an `@import`, with
`@member` for a name taken from it. `@owner` is the type of a method that is written outside that type.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Language:
    family: str  # languages of one family import one another
    wheel: str
    entry: str
    query: str


_PYTHON = """
(class_definition name: (_) @name) @class
(function_definition name: (_) @name) @function
(module (expression_statement (assignment left: (identifier) @name) @constant) (#match? @name "^[A-Z]"))
(import_statement name: [(dotted_name) @import (aliased_import name: (_) @import)])
(import_from_statement module_name: (_) @import name: [(dotted_name) @member (aliased_import name: (_) @member)])
(import_from_statement module_name: (_) @import (wildcard_import))
"""

_JAVASCRIPT = """
(class_declaration name: (_) @name) @class
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(class_body (method_definition name: (_) @name) @function)
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)]) @function
(assignment_expression left: (member_expression property: (_) @name)
  right: [(arrow_function) (function_expression)]) @function
(export_statement (lexical_declaration (variable_declarator name: (identifier) @name) @constant))
(import_statement source: (string (string_fragment) @import))
(export_statement source: (string (string_fragment) @import))
(call_expression function: [(identifier) (import)] @_callee arguments: (arguments . (string (string_fragment) @import))
  (#any-of? @_callee "require" "import"))
"""

_TYPESCRIPT = f"""{_JAVASCRIPT}
(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @type
(type_alias_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(function_signature name: (_) @name) @function
(abstract_method_signature name: (_) @name) @function
(interface_body (method_signature name: (_) @name) @function)
"""

_GO = """
(function_declaration name: (_) @name) @function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name) @function
(method_elem name: (_) @name) @function
(type_spec name: (_) @name) @type
(type_alias name: (_) @name) @type
(const_spec name: (identifier) @name) @constant
(var_spec name: (identifier) @name) @variable
(import_spec path: (_) @import)
"""

_RUST = """
(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @function
(macro_definition name: (_) @name) @function
(struct_item name: (_) @name) @type
(enum_item name: (_) @name) @type
(union_item name: (_) @name) @type
(trait_item name: (_) @name) @type
(type_item name: (_) @name) @type
(impl_item type: (_) @name) @impl
(mod_item name: (_) @name body: (_)) @module
(const_item name: (_) @name) @constant
(static_item name: (_) @name) @constant
(mod_item name: (_) @import !body)
(use_declaration argument: (_) @import)
"""

_JAVA = """
(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(annotation_type_declaration name: (_) @name) @type
(method_declaration name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(import_declaration [(scoped_identifier) (identifier)] @import)
"""

BY_SUFFIX = {
    suffix: language
    for suffixes, language in {
        ".py .pyi": Language("python", "tree_sitter_python", "language", _PYTHON),
        ".js .jsx .mjs .cjs": Language("script", "tree_sitter_javascript", "language", _JAVASCRIPT),
        ".ts .mts .cts": Language("script", "tree_sitter_typescript", "language_typescript", _TYPESCRIPT),
        ".tsx": Language("script", "tree_sitter_typescript", "language_tsx", _TYPESCRIPT),
        ".go": Language("go", "tree_sitter_go", "language", _GO),
        ".rs": Language("rust", "tree_sitter_rust", "language", _RUST),
        ".java": Language("java", "tree_sitter_java", "language", _JAVA),
    }.items()
    for suffix in suffixes.split()
}
