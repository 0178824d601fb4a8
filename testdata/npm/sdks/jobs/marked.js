import { marked } from 'marked'

export default () => marked.parse('# é\n\n- [a](https://example.com) **b** `c`\n\n| a |\n|---|\n| 1 |')
