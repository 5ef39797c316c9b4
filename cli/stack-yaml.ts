import { Document, isCollection, isNode, isScalar, visit } from "yaml";

const longestInlineList = 80;

/** Writes settings as a person would. `comments` has a comment for some dotted paths. */
export function stackYaml(settings: object, comments: Record<string, string> = {}): string {
  const document = new Document(settings, { aliasDuplicateObjects: false, compat: "yaml-1.1" });
  visit(document, {
    Seq(_, list) {
      const inline = list.items.join(", ");
      list.flow = list.items.every(isScalar) && inline.length <= longestInlineList && !inline.includes("\n");
    },
  });
  for (const [path, comment] of Object.entries(comments)) {
    const node = document.getIn(path.split("."), true);
    if (!isNode(node)) continue;
    const spansLines = isCollection(node) && !node.flow;
    if (spansLines) node.commentBefore = ` ${comment}`;
    else node.comment = ` ${comment}`;
  }
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}
