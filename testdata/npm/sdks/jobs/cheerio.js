import { load } from 'cheerio'

export default () => {
  const $ = load('<ul><li class=a>é &amp; b<li><a href=/c>d</a></ul>')
  return [$('li.a').text(), $('a').attr('href'), $('ul').append('<li>e').html()]
}
