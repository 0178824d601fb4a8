import validator from 'validator'

export default () => [
  validator.isEmail('é@example.com'),
  validator.isURL('example'),
  validator.normalizeEmail('A.B+c@GoogleMail.com'),
]
